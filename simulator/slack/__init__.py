"""Slack's Web API and Socket Mode."""

from simulator.slack.service import Slack
from simulator.slack.workspace import Channel, Group, Message, Person

__all__ = ["Channel", "Group", "Message", "Person", "Slack"]
