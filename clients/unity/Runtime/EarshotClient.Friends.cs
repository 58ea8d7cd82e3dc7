using System;
using System.Threading.Tasks;

namespace Earshot
{
    // Friends, status and blocks.
    public sealed partial class EarshotClient
    {
        /// <summary>Not replayed after a reconnect, so call <see cref="Friends"/> after each connect.</summary>
        public event Action<FriendUpdate> FriendChanged;

        /// <summary>Asks to be friends, or accepts if the other has asked.</summary>
        public Task<Json> Befriend(string playerId) => Request("befriend", new Json { ["player"] = playerId });

        public Task<Json> BefriendByName(string name) => Request("befriend", new Json { ["name"] = name });

        /// <summary>Removes a friend, declines a request or withdraws one.</summary>
        public Task<Json> Unfriend(string playerId) => Request("unfriend", new Json { ["player"] = playerId });

        /// <summary>Friends and open requests, by id.</summary>
        public Task<Page<Friend>> Friends(string after = null) => RequestPage("friends", new Json { ["after"] = after }, "friends", friend => new Friend(friend));

        /// <summary>Changes the given fields, and returns all three. <see cref="Json.Null"/> clears the status.</summary>
        public Task<Json> SetStatus(Json status = null, bool? invisible = null, ContactRule? contact = null)
        {
            var fields = new Json { ["status"] = status };
            if (invisible.HasValue) fields["invisible"] = invisible.Value;
            if (contact.HasValue) fields["contact"] = Json.Word(contact.Value);
            return Request("setStatus", fields);
        }

        public Task<Json> Block(string playerId) => Request("block", new Json { ["player"] = playerId });

        public Task<Json> Unblock(string playerId) => Request("unblock", new Json { ["player"] = playerId });

        /// <summary>The ids of those whom this player has blocked.</summary>
        public Task<Page<string>> Blocks(string after = null) => RequestPage("blocks", new Json { ["after"] = after }, "players", id => id.AsString);
    }
}
