using System;

namespace Earshot
{
    /// <summary>
    /// Why an op failed or a connection ended. After <c>unavailable</c> or <c>closed</c>, an op may or may not have
    /// taken effect.
    /// </summary>
    public sealed class EarshotException : Exception
    {
        internal EarshotException(string code, string message, int closeCode = 0, Exception cause = null) : base(message, cause)
        {
            Code = code;
            CloseCode = closeCode;
        }

        internal EarshotException(Json error) : this(error["code"].AsString, error["message"].AsString)
        {
            RetryAfter = TimeSpan.FromMilliseconds(error["retryAfterMs"].AsNumber);
            if (!error["until"].IsNull) Until = error["until"].AsTime;
        }

        /// <summary>One of the protocol's error codes, or <c>closed</c>.</summary>
        public string Code { get; }
        /// <summary>With <c>rate_limited</c>: how long to wait.</summary>
        public TimeSpan RetryAfter { get; internal set; }
        /// <summary>With <c>muted</c>: when the mute ends; null if it is permanent.</summary>
        public DateTimeOffset? Until { get; }
        /// <summary>When the gateway ended the connection, one of <see cref="CloseCodes"/>; otherwise 0.</summary>
        public int CloseCode { get; }
    }

    /// <summary>The close codes that can end a session. After any other, the client reconnects.</summary>
    public static class CloseCodes
    {
        public const int FrameTooBig = 1009;
        /// <summary>Ends a session only if there is no token function.</summary>
        public const int TokenExpired = 4001;
        public const int BadToken = 4500;
        public const int Replaced = 4501;
        public const int Kicked = 4502;
        public const int Banned = 4503;
        public const int TooManyCompanions = 4504;
    }
}
