using System;

namespace Earshot
{
    /// <summary>What becomes of an op whose outcome is unknown.</summary>
    enum Policy
    {
        /// <summary>Fails, and does not wait through a reconnect either.</summary>
        Now,
        /// <summary>Waits for a connection, but is never sent twice.</summary>
        Once,
        /// <summary>Is sent again after a cut or <c>unavailable</c>. The rest of its lane waits, so nothing overtakes it.</summary>
        Retry,
        /// <summary>Is retried likewise, but goes before all else and lasts only as long as this connection.</summary>
        Restore,
    }

    /// <summary>An op that is not yet answered. The ops of one lane take effect in the order asked.</summary>
    sealed class Request
    {
        /// <summary>Moves, local speech and changes of scene share a lane, so a player is heard from where it stood.</summary>
        public const string SceneLane = "local";

        public readonly string Op;
        public readonly Json Fields;
        public readonly string Lane;
        public Policy Policy;
        public bool WantsAnswer = true;
        /// <summary>For a move: the place that it is meant for.</summary>
        public Json Goal;
        public Action<Json> Succeeded;
        public Action<EarshotException> Failed;

        public string Frame;
        public long Ref;
        public bool IsInFlight;
        public int Sends;
        public double NotBefore;
        public double Deadline = Clock.Never;

        public Request(string op, Json fields)
        {
            Op = op;
            Fields = fields?.Copy() ?? new Json();
            Lane = LaneOf(op) ?? Fields["channel"].AsString ?? op;
            Policy = op == "say" && Lane == SceneLane ? Policy.Now : PolicyOf(op);
        }

        public bool HoldsLane => Policy == Policy.Retry || Policy == Policy.Restore;

        static string LaneOf(string op)
        {
            switch (op)
            {
                case "enter": case "move": case "exit": case "state": case "emit": case "lines":
                    return SceneLane;
                case "block": case "unblock":
                    return "blocks";
                default:
                    return null;
            }
        }

        static Policy PolicyOf(string op)
        {
            switch (op)
            {
                case "emit":
                    return Policy.Now;
                case "say": case "whisper": case "join": case "leave": case "history": case "members":
                case "block": case "unblock": case "blocks": case "refresh": case "ping":
                case "enter": case "move": case "exit": case "state": case "lines":
                    return Policy.Retry;
                default:
                    return Policy.Once;
            }
        }
    }
}
