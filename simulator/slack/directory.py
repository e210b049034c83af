"""Who is calling, and who is in the workspace."""

from simulator.slack.calls import Failed, MethodCall
from simulator.slack.workspace import APP, SITE, TEAM, Json


def auth_test(call: MethodCall) -> Json:
    person = call.token.person
    if call.token.kind == "app":
        return {"app_name": person.name, "app_id": APP}
    who = {"url": f"{SITE}/", "team": "Example", "team_id": TEAM}
    bot = {"bot_id": person.bot_id} if person.bot_id else {}
    return {**who, "user": person.name, "user_id": person.id, **bot}


def user_info(call: MethodCall) -> Json:
    call.need("users:read")
    person = call.person(call.text("user"))
    return {
        "user": {
            "id": person.id,
            "team_id": TEAM,
            "name": person.name,
            "real_name": person.name,
            "deleted": False,
            "is_bot": person.bot_id is not None,
            "profile": {"display_name": person.name, "real_name": person.name},
        }
    }


def list_groups(call: MethodCall) -> Json:
    call.need("usergroups:read")
    return {
        "usergroups": [
            {"id": group.id, "team_id": TEAM, "name": group.handle, "handle": group.handle}
            | ({"users": [p.id for p in group.members]} if call.flag("include_users") else {})
            for group in call.workspace.groups.values()
        ]
    }


def group_members(call: MethodCall) -> Json:
    call.need("usergroups:read")
    group = call.workspace.groups.get(call.required("usergroup"))
    if group is None:
        raise Failed("no_such_subteam")
    return {"users": [person.id for person in group.members]}
