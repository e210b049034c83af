from concurrent.futures import ThreadPoolExecutor

import anthropic
import httpx2
import pytest
from pydantic import BaseModel

from simulator.model import Model, Reply, answer, call, say, stop, unchecked
from simulator.service import serving

SONNET = "claude-sonnet-5-5"
MARK = {"type": "ephemeral"}
LONG = "Follow the house rules. " * 400


def schema(**properties):
    return {"type": "object", "properties": properties, "additionalProperties": False}


def strict(input_schema, name="read"):
    return {"name": name, "strict": True, "input_schema": input_schema}


READ = strict(schema(path={"type": "string"}) | {"required": ["path"]})


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


def text(value, **more):
    return {"type": "text", "text": value, **more}


def use(id_):
    return {"type": "tool_use", "id": id_, "name": "read", "input": {}}


def result(id_, content="ok", **more):
    return {"type": "tool_result", "tool_use_id": id_, "content": content, **more}


def request(**changes):
    return {"model": SONNET, "max_tokens": 1000, "messages": [user("Fix the typo")]} | changes


@pytest.fixture(scope="module")
def http():
    with httpx2.Client(trust_env=False) as client:
        yield client


@pytest.fixture
def model():
    service = Model()
    service.on(then=say("Done."))
    with serving(service):
        yield service


@pytest.fixture
def client(model, http):
    return anthropic.Anthropic(
        api_key=model.key, base_url=model.url, max_retries=0, http_client=http
    )


def streamed(client, **changes):
    with client.messages.stream(**request(**changes)) as stream:
        return stream.get_final_message()


def created(client, **changes):
    return client.messages.create(**request(**changes))


def answering(message, first="Fix the typo"):
    results = [result(block.id, "teh") for block in message.content if block.type == "tool_use"]
    return [user(first), assistant([block.to_dict() for block in message.content]), user(results)]


@pytest.mark.parametrize("send", [created, streamed])
def test_a_script_plays_by_turn(model, client, send):
    model.on(
        "typo",
        replies=[
            call("read", path="a.md") + call("not_offered", n=1),
            lambda seen: say(f"{seen.last_results[0].input['path']}: {seen.last_results[0].text}"),
        ],
    )
    first = send(client, tools=[READ])
    assert [block.type for block in first.content] == ["thinking", "tool_use", "tool_use"]
    assert (first.stop_reason, first.content[1].input) == ("tool_use", {"path": "a.md"})
    second = send(client, tools=[READ], messages=answering(first))
    assert (second.stop_reason, second.content[1].text) == ("end_turn", "a.md: teh")
    assert model.repeated() == []
    assert send(client, tools=[READ]).content == first.content
    assert model.repeated() == [(model.answered[0].conversation, 0)]
    assert send(client, messages=[user("Another task")]).content[1].text == "Done."


def test_parsed_output_beta_token_counts_and_models(model, client):
    class Verdict(BaseModel):
        risk: str
        notes: list[str] | None

    model.on("Judge", replies=[answer(risk="low", notes=None)])
    parsed = client.messages.parse(**request(system="Judge", output_format=Verdict))
    assert parsed.parsed_output == Verdict(risk="low", notes=None)
    usage = client.beta.messages.create(**request()).usage
    counted = client.messages.count_tokens(model=SONNET, messages=request()["messages"])
    assert counted.input_tokens == usage.input_tokens
    assert [info.id for info in client.models.list(limit=2)] == model.models
    with pytest.raises(anthropic.NotFoundError):
        client.models.retrieve("claude-2")


def test_a_script_that_cannot_be_played_is_a_clear_400(model, client):
    model.on("typo", replies=[call("read", file=1)])
    with pytest.raises(anthropic.BadRequestError, match=r"read\.path is missing"):
        created(client, tools=[READ])
    model.on("typo", replies=[unchecked(call("read", file=1))])
    first = created(client, tools=[READ])
    with pytest.raises(anthropic.BadRequestError, match="no reply for turn 1"):
        created(client, tools=[READ], messages=answering(first))


@pytest.mark.parametrize("reason", ["refusal", "max_tokens", "schema_enforcement_failed"])
def test_stop_reasons_are_scripted(model, client, reason):
    model.on(replies=[say("Well") + stop(reason) + Reply(thinks=False)])
    message = streamed(client)
    assert (message.stop_reason, [block.type for block in message.content]) == (reason, ["text"])


def test_only_a_paused_turn_may_end_the_conversation(model, client):
    model.on(replies=[say("Wait") + stop("pause_turn"), say("Done")])
    paused = created(client)
    assert created(client, messages=answering(paused)[:2]).stop_reason == "end_turn"


def test_a_reply_is_cut_at_max_tokens(model, client):
    model.on(replies=[say(LONG)])
    message = streamed(client, max_tokens=50)
    assert (message.stop_reason, message.usage.output_tokens) == ("max_tokens", 50)
    assert 0 < len(message.content[1].text) < 200


def after_a_call(*blocks):
    return {"messages": [user("a"), assistant([use("t1")]), user(list(blocks))]}


def with_field(field):
    return {"tools": [strict(schema(x=field))]}


REFUSED = [
    ({"temperature": 0}, "temperature: Extra inputs"),
    ({"tools": [READ], "tool_choice": {"type": "any"}}, "tool_choice"),
    ({"thinking": {"type": "disabled"}}, "disabled"),
    ({"thinking": {"type": "enabled", "budget_tokens": 2000}}, "enabled"),
    ({"max_tokens": 200_000}, "max_tokens"),
    ({"messages": []}, "messages"),
    ({"messages": [user("a"), assistant("{")]}, "prefill"),
    ({"messages": [user("")]}, "non-empty"),
    ({"messages": [user([text(" \n")])]}, "non-empty"),
    ({"messages": [user([text("a", parsed_output=None)])]}, "Extra inputs"),
    ({"messages": [user([result("t1")])]}, "unexpected `tool_use_id`"),
    (after_a_call(text("b")), "without `tool_result`"),
    (after_a_call(text("b"), result("t1")), "without `tool_result`"),
    (after_a_call(result("t1"), result("t1")), "single result"),
    (after_a_call(result("t1", "", is_error=True)), "cannot be empty"),
    (after_a_call(result("t1", [text("")])), "non-empty"),
    ({"system": [text("a", cache_control=MARK)] * 4, "cache_control": MARK}, "Found 5"),
    ({"system": [text("a", cache_control=MARK)], "cache_control": MARK | {"ttl": "1h"}}, "1h"),
    ({"tools": [READ, READ]}, "unique"),
    ({"tools": [strict(schema(), f"t{i}") for i in range(21)]}, "strict tools"),
    ({"tools": [strict(schema(**{f"p{i}": {"type": "string"} for i in range(25)}))]}, "optional"),
    (
        {"tools": [strict(schema(**{f"p{i}": {"type": ["string", "null"]} for i in range(17)}))]},
        "union",
    ),
    (with_field({"type": "object"}), "additionalProperties"),
    (with_field({"type": "integer", "minimum": 1}), "minimum"),
    (with_field({"type": "array", "items": {"type": "string"}, "minItems": 2}), "minItems"),
    (with_field({"$ref": "#"}), "Recursive"),
    ({"output_config": {"format": {"type": "json_schema", "schema": {"oneOf": []}}}}, "oneOf"),
]


def test_what_the_api_refuses_is_refused(model, client):
    for changes, cause in REFUSED:
        with pytest.raises(anthropic.BadRequestError, match=cause):
            created(client, extra_body=changes)
    assert model.answered == []


def test_keys_models_and_sizes_are_checked(model, client):
    with pytest.raises(anthropic.AuthenticationError):
        created(client.with_options(api_key="wrong"))
    with pytest.raises(anthropic.NotFoundError):
        created(client, model="claude-2")
    with pytest.raises(anthropic.APIStatusError, match="request_too_large"):
        created(client, system="x" * 32_000_000)
    model.context_window = 1000
    with pytest.raises(anthropic.BadRequestError, match="prompt is too long"):
        created(client, system=LONG)


def test_thinking_must_come_back_unchanged_after_the_same_prefix(model, client):
    model.on(replies=[call("read", path="a")], then=say("Done"))
    first = created(client, tools=[READ])
    edited, dropped = answering(first), answering(first)
    edited[1]["content"][0]["thinking"] = "Something else"
    del dropped[1]["content"][0]
    for changes, cause in [
        ({"messages": edited}, "Invalid `signature`"),
        ({"messages": dropped}, "left out"),
        ({"messages": answering(first, "Fix it")}, "different conversation"),
        ({"system": "New rules"}, "different conversation"),
        ({"tools": []}, "different conversation"),
    ]:
        with pytest.raises(anthropic.BadRequestError, match=cause):
            created(client, **{"tools": [READ], "messages": answering(first)} | changes)
    marked = answering(first, [text("Fix the typo", cache_control=MARK)])
    assert created(client, tools=[READ], messages=marked).stop_reason == "end_turn"


def cached(client, **changes):
    usage = streamed(client, **{"system": [text(LONG, cache_control=MARK)]} | changes).usage
    return usage.cache_creation_input_tokens, usage.cache_read_input_tokens


def test_the_cache_matches_an_exact_prefix_of_one_model_for_a_while(model, client):
    written, read = (2400, 0), (0, 2400)
    assert cached(client) == written
    assert cached(client, messages=[user("Other")]) == read
    assert cached(client, model="claude-opus-5-5") == written
    assert cached(client, tools=[READ])[1] == 0
    assert cached(client, system=[text("Short", cache_control=MARK)]) == (0, 0)
    assert cached(client, system=LONG) == (0, 0)
    for seconds, expected in [(200, read), (200, read), (301, written)]:
        model.cache.age(seconds)
        assert cached(client) == expected


@pytest.mark.parametrize(("added", "found"), [(19, True), (20, False)])
def test_a_moving_breakpoint_looks_back_twenty_blocks(client, added, found):
    written, _ = cached(client, system=LONG, cache_control=MARK)
    grown = [user([text("Fix the typo"), *[text("more")] * added])]
    _, read = cached(client, system=LONG, cache_control=MARK, messages=grown)
    assert read == (written if found else 0)


def test_calls_sent_before_the_first_token_all_pay_to_write(model, client):
    model.first_token = 60
    with pytest.raises(anthropic.APITimeoutError):
        cached(client.with_options(timeout=0.2))
    model.first_token = 0
    hold = model.midstream().hold()
    with ThreadPoolExecutor() as pool:
        begun = pool.submit(cached, client)
        hold.wait()
        assert cached(client) == (0, 2400)
        hold.release()
        assert begun.result() == (2400, 0)


def test_errors_come_before_a_reply_and_in_the_middle_of_one(model, client):
    model.before().fail(529)
    with pytest.raises(anthropic.OverloadedError):
        streamed(client)
    model.midstream().fail(529)
    with pytest.raises(anthropic.APIStatusError, match="overloaded_error"):
        streamed(client)
    model.midstream().drop()
    with pytest.raises((httpx2.TransportError, anthropic.APIConnectionError)):
        streamed(client)
    assert streamed(client).stop_reason == "end_turn"
