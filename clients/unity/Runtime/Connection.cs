using System;
using System.Collections.Generic;
using System.Text.RegularExpressions;

namespace Earshot
{
    public enum ConnectionStatus { Connecting, Connected, Reconnecting, Closed }

    /// <summary>Keeps a session connected, opening a new socket whenever one is lost.</summary>
    sealed class Connection
    {
        const double StableMs = 1000;
        const int ChecksPerSilence = 4;
        const string Probe = "{\"op\":\"ping\",\"ref\":0}";
        const string BinarySubprotocol = "earshot.v1.binary";
        /// <summary>A gateway that speaks binary prefers it. An older one echoes the first that is offered.</summary>
        static readonly string[] BothSubprotocols = { "earshot.v1.json", BinarySubprotocol };

        /// <summary>Null for a session that is in no channels.</summary>
        public Func<Json> ResumePoints;
        /// <summary>Every event but views and the answers to requests, starting with <c>welcome</c>.</summary>
        public Action<Json> Received;
        public Action<ViewUpdate> ViewUpdated;
        /// <summary>Also called for each attempt that fails.</summary>
        public Action<ConnectionStatus, EarshotException> StatusChanged;
        public Action<EarshotException> Failed;

        readonly Uri url;
        readonly Limits limits;
        readonly Credentials credentials;
        readonly Requests requests;
        readonly Callbacks callbacks;
        readonly double checkIntervalMs;
        readonly string[] subprotocols;
        Socket socket;
        ViewDecoder decoder;
        string offeredToken;
        /// <summary>The error that answered this socket's hello, if one did.</summary>
        Json refusal = Json.Null;
        double dialAt;
        double checkAt = Clock.Never;
        double connectedAt;
        int silentChecks;
        int failures;

        public Connection(string url, SessionOptions options, Limits limits, Credentials credentials, Requests requests, Callbacks callbacks)
        {
            var parts = Regex.Match(url ?? "", @"^(?:ws|http)(s?://[^?#]+?)(?:/v1/connect)?/?(\?[^#]*)?$");
            if (!parts.Success || !Uri.TryCreate(parts.Result("ws$1/v1/connect$2"), UriKind.Absolute, out this.url))
                throw new ArgumentException($"url must be like ws://127.0.0.1:4700, not \"{url}\"");
            checkIntervalMs = options.Silence.TotalMilliseconds / ChecksPerSilence;
            subprotocols = options.Encoding == ViewEncoding.Binary ? BothSubprotocols : new string[0];
            this.limits = limits;
            this.credentials = credentials;
            this.requests = requests;
            this.callbacks = callbacks;
        }

        public ConnectionStatus Status { get; private set; }
        public bool IsBinary => socket?.Subprotocol == BinarySubprotocol;
        bool IsConnected => Status == ConnectionStatus.Connected;

        public void Poll()
        {
            if (socket != null) Read(socket);
            if (Status == ConnectionStatus.Closed || Clock.Now < dialAt) return;
            if (checkAt == Clock.Never) checkAt = Clock.Now + checkIntervalMs;
            if (socket == null || IsConnected) FetchToken();
            if (socket == null && credentials.Token != null && Status != ConnectionStatus.Closed) Dial();
            if (Clock.Now >= checkAt) CheckSilence();
        }

        public void Refresh(Request request)
        {
            var token = request.Fields["token"].AsString;
            if (!IsConnected && !string.IsNullOrEmpty(token)) credentials.Replace(token);
            request.Succeeded += _ => credentials.Replace(token);
            requests.Add(request);
        }

        public void Close()
        {
            if (Status == ConnectionStatus.Closed) return;
            requests.Flush();
            if (IsConnected) socket.Close();
            else socket?.Abort();
            End(null);
        }

        void FetchToken()
        {
            try
            {
                var token = credentials.Fetch(IsConnected);
                if (token == null) return;
                if (IsConnected) Refresh(new Request("refresh", new Json { ["token"] = token }) { Failed = Failed });
                else credentials.Replace(token);
            }
            catch (EarshotException error)
            {
                Failed(error);
                if (socket == null && Status != ConnectionStatus.Closed) Retry(error);
            }
        }

        void Dial()
        {
            offeredToken = credentials.Token;
            refusal = Json.Null;
            socket = new Socket(url, limits, subprotocols);
            decoder = new ViewDecoder();
            var hello = new Json { ["op"] = "hello", ["token"] = offeredToken };
            if (ResumePoints != null)
            {
                hello["resume"] = ResumePoints();
                hello["confirm"] = true;
            }
            // Mono treats close codes 1012 and 1013 as a protocol error, so they come as 4012 and 4013.
            hello["privateCloseCodes"] = true;
            socket.Send(hello.ToString());
        }

        /// <summary>Reads only the frames that have already arrived, so that a flood cannot hold up the game's frame.</summary>
        void Read(Socket reading)
        {
            for (var frames = reading.Unread; frames > 0; frames--)
            {
                silentChecks = 0;
                var frame = reading.Take();
                if (frame is Json events) HandleEach(events.Items, Handle);
                else HandleEach(Decode((byte[])frame), ViewUpdated);
                if (socket != reading) return;
            }
            if (reading.IsFinished) Closed(reading.CloseCode, refusal["message"].AsString ?? reading.CloseReason);
        }

        /// <summary>Runs the game's callbacks after each item, and stops if one of them ends the connection.</summary>
        void HandleEach<T>(IEnumerable<T> items, Action<T> handle)
        {
            var reading = socket;
            foreach (var item in items)
            {
                handle(item);
                callbacks.Run();
                if (socket != reading) return;
            }
        }

        /// <summary>After a bad frame the decoder's lists cannot be trusted, and only a new connection starts them afresh.</summary>
        IEnumerable<ViewUpdate> Decode(byte[] frame)
        {
            try
            {
                return decoder.Decode(frame);
            }
            catch (FormatException error)
            {
                var reason = new EarshotException("unavailable", $"{url} sent a bad binary frame: {error.Message}");
                Retry(reason);
                Failed(reason);
                return new ViewUpdate[0];
            }
        }

        void Handle(Json next)
        {
            var type = next["type"].AsString;
            if (type == "welcome")
            {
                Status = ConnectionStatus.Connected;
                connectedAt = Clock.Now;
                credentials.PlanRenewal();
                requests.Open(socket);
                Received(next);
                StatusChanged(Status, null);
            }
            else if (!next["ref"].IsNull) requests.Answer(next);
            else if (type == "view") ViewUpdated(ViewUpdate.FromJson(next));
            else if (IsConnected) Received(next);
            else if (type == "error") refusal = next;
        }

        void Closed(int code, string reason)
        {
            if (code == 4012 || code == 4013) code -= 3000;
            var goesOn = code == CloseCodes.TokenExpired
                ? credentials.Expire(IsConnected ? credentials.Token : offeredToken)
                : code != CloseCodes.FrameTooBig && code < CloseCodes.BadToken;
            var message = string.IsNullOrEmpty(reason) ? $"the connection closed with code {code}" : reason;
            if (goesOn) Retry(new EarshotException("unavailable", message, code) { RetryAfter = TimeSpan.FromMilliseconds(refusal["retryAfterMs"].AsNumber) });
            else End(new EarshotException("closed", message, code));
        }

        /// <summary>Counts checks, not time, so that a game that was suspended pings before it gives up.</summary>
        void CheckSilence()
        {
            checkAt = Clock.Now + checkIntervalMs;
            if (++silentChecks > ChecksPerSilence)
            {
                var culprit = socket == null ? "the token function" : "the gateway";
                credentials.Abandon();
                Retry(new EarshotException("unavailable", $"{culprit} is silent"));
            }
            else if (silentChecks == ChecksPerSilence - 1 && IsConnected) socket.Send(Probe);
        }

        void Retry(EarshotException reason)
        {
            socket?.Abort();
            socket = null;
            if (IsConnected)
            {
                if (Clock.Now - connectedAt > StableMs) failures = 0;
                Status = ConnectionStatus.Reconnecting;
            }
            dialAt = Clock.Now + reason.RetryAfter.TotalMilliseconds + Clock.Backoff(failures++);
            checkAt = Clock.Never;
            silentChecks = 0;
            requests.Disconnected();
            StatusChanged(Status, reason);
        }

        void End(EarshotException reason)
        {
            socket = null;
            checkAt = Clock.Never;
            Status = ConnectionStatus.Closed;
            requests.End(reason ?? new EarshotException("closed", "the client was disposed"));
            StatusChanged(Status, reason);
        }
    }
}
