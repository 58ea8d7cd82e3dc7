class_name EarshotClient
extends "session.gd"
## A player's session with Earshot. It reconnects, resumes and restores its place by itself until it is closed.
##
## Each op returns a request, whose `completed` signal gives a dictionary: `ok` is true, beside the op's result, or
## false, beside `code` and `message`. The add-on uses only what Godot 3 and 4 have in common.


## Enters a scene at a Vector3 or Vector2. The options are `line`, `state` and `facing`.
func enter(scene: String, pos, options := {}) -> Request:
	return request("enter", _merged(options, {"scene": scene, "pos": pos}))


## Call it every frame if you like. Does nothing outside a scene, or while a game server controls the position.
## Facing is in degrees, and stays as it was if left out.
func move(pos, facing = null) -> void:
	_avatar.move(pos, facing)


func exit() -> Request:
	return request("exit")


## Replaces the state that watchers see, such as appearance.
func set_state(state) -> Request:
	return request("state", {"state": state})


## Sends watchers a one-off event, such as an emote.
func emit(event: String, data = null) -> Request:
	return request("emit", {"event": event} if data == null else {"event": event, "data": data})


## The open lines of a scene, by default the player's own.
func lines(scene := "") -> Request:
	return request("lines", _with_text({}, "scene", scene))


## Speaks on "local" or "scene" (at most once), or on a logged channel (once and in order, through any reconnect).
## The options are `range` and `data`.
func say(channel: String, text: String, options := {}) -> Request:
	return request("say", _merged(options, {"channel": channel, "text": text}))


## Says one of the settings' `presets`, by its name. The option is `range`.
func say_preset(channel: String, preset: String, options := {}) -> Request:
	return request("say", _merged(options, {"channel": channel, "preset": preset}))


func whisper(to: String, text: String, options := {}) -> Request:
	return request("whisper", _merged(options, {"to": to, "text": text}))


func whisper_by_name(to_name: String, text: String, options := {}) -> Request:
	return request("whisper", _merged(options, {"name": to_name, "text": text}))


func whisper_preset(to: String, preset: String) -> Request:
	return request("whisper", {"to": to, "preset": preset})


## The player's channels and whisper partners, newest first. Pass `next` as `after` for the next page.
func conversations(page := {}) -> Request:
	return request("conversations", page)


## The newest messages, oldest first. The page has `before`, `limit` and, for one partner in "whisper", `with`.
func history(channel: String, page := {}) -> Request:
	return request("history", _merged(page, {"channel": channel}))


## Marks a conversation as read up to a message's cursor. For "whisper", the option `with` names the partner.
func mark_read(channel: String, cursor: String, options := {}) -> Request:
	return request("markRead", _merged(options, {"channel": channel, "cursor": cursor}))


## Call it every 3 s while the player types. A notice that cannot be sent now is dropped.
func typing(channel: String) -> void:
	_send_notice("typing", {"channel": channel})


func typing_to(player: String) -> void:
	_send_notice("typing", {"to": player})


## Replaces the text of this player's message, within 15 minutes.
func edit(message: Dictionary, text: String) -> Request:
	return request("edit", {"channel": message.channel, "id": message.id, "text": text})


## Deletes this player's recent message, or any of a member of lower rank.
func delete(message: Dictionary) -> Request:
	return request("delete", _with_text({"channel": message.channel, "id": message.id}, "cursor", message.get("cursor", "")))


## Reports a message that this player received to the moderators.
func report(message: Dictionary, reason := "") -> Request:
	return request("report", _with_text({"channel": message.channel, "id": message.id}, "reason", reason))


func join(channel: String, password := "") -> Request:
	return request("join", _with_text({"channel": channel}, "password", password))


func leave(channel: String) -> Request:
	return request("leave", {"channel": channel})


## The page has `after` and `limit`.
func members(channel: String, page := {}) -> Request:
	return request("members", _merged(page, {"channel": channel}))


func create_team() -> Request:
	return request("createTeam")


## Makes a room that this player owns. Others enter by invitation, or with the password if there is one.
func create_room(room_name: String, password := "") -> Request:
	return request("createRoom", _with_text({"name": room_name}, "password", password))


## Without a password, others need an invitation.
func set_password(channel: String, password := "") -> Request:
	return request("setPassword", _with_text({"channel": channel}, "password", password))


func invite(channel: String, player: String) -> Request:
	return request("invite", {"channel": channel, "player": player})


func invite_by_name(channel: String, to_name: String) -> Request:
	return request("invite", {"channel": channel, "name": to_name})


func accept(channel: String) -> Request:
	return request("accept", {"channel": channel})


func decline(channel: String) -> Request:
	return request("decline", {"channel": channel})


func kick(channel: String, player: String) -> Request:
	return request("kick", {"channel": channel, "player": player})


func promote(channel: String, player: String) -> Request:
	return request("promote", {"channel": channel, "player": player})


## The role is "owner", "moderator" or "member".
func set_role(channel: String, player: String, role: String) -> Request:
	return request("setRole", {"channel": channel, "player": player, "role": role})


## Mutes a member of lower rank in this channel alone. 0 seconds lifts it.
func mute_member(channel: String, player: String, seconds: int) -> Request:
	return request("muteMember", {"channel": channel, "player": player, "seconds": seconds})


## Asks to be friends, or accepts if the other has asked.
func befriend(player: String) -> Request:
	return request("befriend", {"player": player})


func befriend_by_name(to_name: String) -> Request:
	return request("befriend", {"name": to_name})


## Removes a friend, declines a request or withdraws one.
func unfriend(player: String) -> Request:
	return request("unfriend", {"player": player})


## Call it after each connect, since [signal friend_changed] is not replayed.
func friends(page := {}) -> Request:
	return request("friends", page)


## Changes any of `status`, `invisible` and `contact`, and gives all three.
func set_status(fields: Dictionary) -> Request:
	return request("setStatus", fields)


func block(player: String) -> Request:
	return request("block", {"player": player})


func unblock(player: String) -> Request:
	return request("unblock", {"player": player})


func blocks(page := {}) -> Request:
	return request("blocks", page)


func _merged(options: Dictionary, fields: Dictionary) -> Dictionary:
	for key in options:
		if not fields.has(key):
			fields[key] = options[key]
	return fields


# An empty text is left out.
func _with_text(fields: Dictionary, key: String, text: String) -> Dictionary:
	if text != "":
		fields[key] = text
	return fields
