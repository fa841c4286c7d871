"""Owns org.freedesktop.Notifications on the session bus, and prints each notification as a line of JSON."""
import json

from gi.repository import Gio, GLib

NAME = "org.freedesktop.Notifications"


def handle_message(connection, message, is_incoming):
    if not is_incoming or message.get_message_type() != Gio.DBusMessageType.METHOD_CALL:
        return message
    reply = message.new_method_reply()
    member = message.get_member()
    if member == "Notify":
        app, _, icon, summary, body, actions, hints, _ = message.get_body().unpack()
        print(json.dumps(dict(app=app, icon=icon, summary=summary, body=body, actions=actions, hints=hints)), flush=True)
        reply.set_body(GLib.Variant("(u)", (1,)))
    elif member == "GetServerInformation":
        reply.set_body(GLib.Variant("(ssss)", ("test", "test", "1", "1.2")))
    elif member == "GetCapabilities":
        reply.set_body(GLib.Variant("(as)", (["actions", "body"],)))
    else:
        return message
    connection.send_message(reply, Gio.DBusSendMessageFlags.NONE)
    return None


bus = Gio.bus_get_sync(Gio.BusType.SESSION)
bus.add_filter(handle_message)
Gio.bus_own_name_on_connection(bus, NAME, Gio.BusNameOwnerFlags.NONE, lambda *_: print("ready", flush=True), None)
GLib.MainLoop().run()
