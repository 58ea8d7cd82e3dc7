# Plays one of the manual's samples, and prints its label's text whenever that changes.
extends SceneTree

var label := RichTextLabel.new()
var shown := ""


func _initialize() -> void:
	Engine.set("target_fps" if Engine.get_version_info().major == 3 else "max_fps", 60)
	var sample = load("res://sample.gd").new()
	for setting in ["url", "token", "token_url"]:
		sample.set(setting, OS.get_environment("SAMPLE_" + setting.to_upper()))
	label.bbcode_enabled = true
	sample.set("label", label)
	root.add_child(label)
	root.add_child(sample)


# Godot 3's name for `_process`.
func _idle(delta: float) -> bool:
	return _process(delta)


func _process(_delta: float) -> bool:
	var text: String = label.call("get_text" if Engine.get_version_info().major == 3 else "get_parsed_text")
	if text != shown:
		shown = text
		printerr(text)
	return false
