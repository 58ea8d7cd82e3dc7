using System.Threading.Tasks;

namespace Earshot
{
    // Membership and roles in guilds, teams and rooms.
    public sealed partial class EarshotClient
    {
        public Task<Json> Join(string channel, string password = null) => Request("join", new Json { ["channel"] = channel, ["password"] = password });

        public Task<Json> Leave(string channel) => Request("leave", new Json { ["channel"] = channel });

        public Task<Page<ChannelMember>> Members(string channel, string after = null, int? limit = null) =>
            RequestPage("members", new Json { ["channel"] = channel, ["after"] = after, ["limit"] = Json.Optional(limit) }, "members", member => new ChannelMember(member));

        /// <summary>Forms a team that this player leads. The result has its <c>channel</c>.</summary>
        public Task<Json> CreateTeam() => Request("createTeam");

        /// <summary>Makes a room that this player owns. Others enter by invitation, or with the password if there is one.</summary>
        public Task<Json> CreateRoom(string name, string password = null) => Request("createRoom", new Json { ["name"] = name, ["password"] = password });

        /// <summary>With null, others need an invitation.</summary>
        public Task<Json> SetPassword(string channel, string password) =>
            Request("setPassword", new Json { ["channel"] = channel, ["password"] = password });

        public Task<Json> Invite(string channel, string playerId) => Request("invite", new Json { ["channel"] = channel, ["player"] = playerId });

        public Task<Json> InviteByName(string channel, string name) => Request("invite", new Json { ["channel"] = channel, ["name"] = name });

        public Task<Json> Accept(string channel) => Request("accept", new Json { ["channel"] = channel });

        public Task<Json> Decline(string channel) => Request("decline", new Json { ["channel"] = channel });

        public Task<Json> Kick(string channel, string playerId) => Request("kick", new Json { ["channel"] = channel, ["player"] = playerId });

        public Task<Json> Promote(string channel, string playerId) => Request("promote", new Json { ["channel"] = channel, ["player"] = playerId });

        /// <summary>Naming another owner makes this player a member.</summary>
        public Task<Json> SetRole(string channel, string playerId, MemberRole role) =>
            Request("setRole", new Json { ["channel"] = channel, ["player"] = playerId, ["role"] = Json.Word(role) });

        /// <summary>Mutes a member of lower rank in this channel alone. 0 seconds lifts it.</summary>
        public Task<Json> MuteMember(string channel, string playerId, int seconds) =>
            Request("muteMember", new Json { ["channel"] = channel, ["player"] = playerId, ["seconds"] = seconds });
    }
}
