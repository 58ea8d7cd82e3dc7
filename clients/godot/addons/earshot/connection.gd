# Keeps a session connected, opening a new socket whenever one is lost.

const Credentials := preload("credentials.gd")
const Request := preload("request.gd")
const Socket := preload("socket.gd")
const ViewDecoder := preload("view_decoder.gd")

const FRAME_TOO_BIG := 1009
const UNAVAILABLE := 1013
const TOKEN_EXPIRED := 4001
const FIRST_FINAL_CODE := 4500
# Godot treats 1012 and 1013 as a protocol error, and 3.2 does not even report the close, so `hello` asks for these.
const PRIVATE_CODES := {4012: 1012, 4013: UNAVAILABLE}
const STABLE_MS := 1000.0
const CHECKS_PER_SILENCE := 4
# A gateway that speaks binary prefers it. An older one echoes the first that is offered.
const SUBPROTOCOLS := {"binary": ["earshot.v1.json", "earshot.v1.binary"], "json": []}
const PROBE := '{"op":"ping","ref":0}'

# "connecting", "connected", "reconnecting" or "closed".
var status := "connecting"

var _client
var _clock
var _json
var _signals
var _requests
var _credentials: Credentials
var _url: String
var _check_interval_ms: float
var _subprotocols: Array
var _socket = null
var _decoder: ViewDecoder
var _offered_token := ""
var _refusal := ""
var _dial_at := 0.0
var _check_at := INF
var _connected_at := 0.0
var _silent_checks := 0
var _failures := 0


# `client` receives every change of status, and every event except the answers to requests.
func _init(client, clock, json, signals, requests) -> void:
	_client = client
	_clock = clock
	_json = json
	_signals = signals
	_requests = requests
	_credentials = Credentials.new(clock, json, signals)


func open(url: String, token: String, silence_ms: float, encoding: String) -> void:
	var pattern := RegEx.new()
	pattern.compile("^(?:ws|http)(s?://[^?#]+?)(?:/v1/connect)?/?(\\?[^#]*)?$")
	var parts := pattern.search(url)
	if parts == null:
		end(Request.failure("bad_request", "url must be like ws://127.0.0.1:4700, not \"%s\"" % url))
		return
	_url = "ws%s/v1/connect%s" % [parts.get_string(1), parts.get_string(2)]
	_subprotocols = SUBPROTOCOLS[encoding]
	_credentials.token = token
	_check_interval_ms = silence_ms / CHECKS_PER_SILENCE


func poll() -> void:
	if _socket != null:
		_read(_socket)
	if status == "closed" or _clock.now() < _dial_at:
		return
	if _credentials.token == "" and not _credentials.can_renew():
		end(Request.failure("bad_request", "pass a token to open(), or connect token_needed"))
		return
	if _check_at == INF:
		_check_at = _clock.now() + _check_interval_ms
	_credentials.ask_if_due(status == "connected")
	if _socket == null and _credentials.token != "":
		_offered_token = ""
		_refusal = ""
		_socket = Socket.new(_url, _subprotocols)
		_decoder = ViewDecoder.new(_json)
	if _clock.now() >= _check_at:
		_check_silence()


func set_token(token: String) -> void:
	_credentials.is_asking = false
	if token == "":
		if _credentials.token == "" and _check_at != INF:
			_retry(Request.failure("unavailable", "the game could not get a token"))
	elif status == "connected":
		refresh(Request.new("refresh", {"token": token}))
	else:
		_credentials.replace(token)


func refresh(request: Request) -> void:
	request.result_handler = _credentials
	if status != "connected" and request.fields.get("token") is String:
		_credentials.replace(request.fields.token)
	_requests.add(request)


# A null reason means that the game closed the session.
func end(reason) -> void:
	if status == "closed":
		return
	if reason == null and status == "connected":
		_requests.flush()
		_socket.close()
	else:
		_socket = null
	status = "closed"
	_check_at = INF
	_requests.end(Request.failure("closed", "the client is not open") if reason == null else reason)
	_client._note_status(reason)


func _read(socket) -> void:
	for frame in socket.poll():
		_silent_checks = 0
		var events = _json.read(frame) if frame is String else _decoder.decode(frame)
		if status != "closed" and _decoder.problem != "":
			# The decoder's list cannot be trusted now, and only a new connection starts it afresh.
			var reason := Request.failure("unavailable", "%s sent a bad binary frame: %s" % [_url, _decoder.problem])
			_retry(reason)
			_signals.add("failed", [reason])
			return
		if status != "closed" and not (events is Array):
			_retry(Request.failure("unavailable", "%s is not an Earshot gateway" % _url))
			return
		for event in events if status != "closed" else []:
			_handle(event)
			_signals.fire()
			if status == "closed" or _socket != socket:
				return
	if socket.state == Socket.State.CLOSED:
		var code: int = PRIVATE_CODES.get(socket.close_code, socket.close_code)
		_closed(code, _refusal if _refusal != "" else socket.close_reason, _wait_in(socket.close_reason))
	elif socket.state == Socket.State.OPEN and _offered_token == "":
		_offered_token = _credentials.token
		var hello := {"op": "hello", "token": _offered_token, "resume": _client.channels, "confirm": true}
		hello["privateCloseCodes"] = true
		socket.send(_json.write(hello))


func _handle(event: Dictionary) -> void:
	if event.type == "welcome":
		status = "connected"
		_connected_at = _clock.now()
		_credentials.plan_renewal()
		_requests.open(_socket)
		_client._receive(event)
		_client._note_status(null)
	elif event.has("ref"):
		_requests.answer(event)
	elif status == "connected":
		_client._receive(event)
	elif event.get("code") in ["unavailable", "rate_limited"]:
		_closed(UNAVAILABLE, event.message, event.get("retryAfterMs", 0.0))
	else:
		_refusal = event.get("message", "")


func _closed(code: int, message: String, retry_after_ms: float) -> void:
	_socket = null
	if status == "closed":
		return
	var goes_on := code != FRAME_TOO_BIG and code < FIRST_FINAL_CODE
	if code == TOKEN_EXPIRED:
		if status == "connected" or _credentials.token == _offered_token:
			_credentials.token = ""
		goes_on = _credentials.token != "" or _credentials.can_renew()
	if message == "" and _offered_token == "":
		# Godot prints the cause, but does not give it to scripts.
		message = "could not connect to %s%s" % [_url, ": check the address and its certificate" if _url.begins_with("wss") else ""]
	elif message == "":
		message = "the connection to %s closed with code %d" % [_url, code]
	var reason := Request.failure("unavailable" if goes_on else "closed", message)
	reason["closeCode"] = code
	if retry_after_ms > 0.0:
		reason["retryAfterMs"] = retry_after_ms
	if goes_on:
		_retry(reason)
	else:
		end(reason)


# Godot 4 drops the events that arrive together with a close, so the close's reason repeats how long to wait.
func _wait_in(close_reason: String) -> float:
	var parts := close_reason.split("; try again in ")
	return parts[parts.size() - 1].to_float() if parts.size() > 1 else 0.0


# Counts checks, not time, so that a game that was suspended pings before it gives up.
func _check_silence() -> void:
	_check_at = _clock.now() + _check_interval_ms
	_silent_checks += 1
	if _silent_checks > CHECKS_PER_SILENCE:
		_credentials.is_asking = false
		_retry(Request.failure("unavailable", "token_needed got no answer" if _socket == null else "the gateway is silent"))
	elif _silent_checks == CHECKS_PER_SILENCE - 1 and status == "connected":
		_socket.send(PROBE)


func _retry(reason: Dictionary) -> void:
	_socket = null
	if status == "connected":
		if _clock.now() - _connected_at > STABLE_MS:
			_failures = 0
		status = "reconnecting"
	_dial_at = _clock.now() + reason.get("retryAfterMs", 0.0) + _clock.backoff(_failures)
	_failures += 1
	_check_at = INF
	_silent_checks = 0
	_requests.disconnected()
	_client._note_status(reason)
