import re
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bide.errors import InvalidRequest
from bide.routes import Message, ToolCall, ToolResult
from bide.routes.messages import portable

texts = st.sampled_from(["", " \n", "tea", "jam", "茶"])
ids = st.lists(st.sampled_from(["", "a", "b", "call00001", "f.g:0", "x" * 99]), min_size=1, max_size=4)


@st.composite
def tool_steps(draw):
    calls = [ToolCall(id, "recall", {"of": id}) for id in draw(ids)]
    results = draw(st.permutations([ToolResult(call.id, call.name, f"<{call.id}>") for call in calls]))
    answers = draw(st.sampled_from([[results], [[result] for result in results]]))
    return [Message("assistant", draw(texts), calls), *(Message("tool", results=each) for each in answers)]


said = st.builds(Message, st.sampled_from(["user", "assistant"]), texts).map(lambda message: [message])
histories = st.lists(said | tool_steps(), max_size=8).map(lambda steps: [m for step in steps for m in step])


@given(histories, st.booleans())
def test_any_history_takes_the_form_that_every_provider_accepts(history, tools_offered):
    shaped = portable(history, tools_offered=tools_offered)
    assert shaped[0].role == "user"
    assert shaped[-1].role != "assistant"
    assert all(message.text.strip() or message.calls or message.results for message in shaped)
    for before, after in pairwise(shaped):
        assert before.role != after.role
        assert (before.role, after.role) != ("tool", "user")
        expected = [(call.id, f"<{call.args['of']}>") for call in before.calls]
        assert expected == [(result.call_id, result.content) for result in after.results]
    call_ids = [call.id for message in shaped for call in message.calls]
    assert len(set(call_ids)) == (sum(len(message.calls) for message in history) if tools_offered else 0)
    assert all(re.fullmatch("[a-z0-9]{9}", call_id) for call_id in call_ids)
    words = re.findall("tea|jam|茶", " ".join(message.text for message in shaped))
    assert words == [message.text for message in history if message.text.strip()]


@given(histories, histories, st.booleans())
def test_later_messages_leave_the_prefix_alone(earlier, later, tools_offered):
    earlier = [*earlier, Message("user", "And then?")]
    prefix = portable(earlier, tools_offered=tools_offered)[:-1]
    assert portable(earlier + later, tools_offered=tools_offered)[: len(prefix)] == prefix


CALL = Message("assistant", calls=[ToolCall("a", "recall", {})])
RESULT = Message("tool", results=[ToolResult("a", "recall", "none")])


@pytest.mark.parametrize(
    "history", [[CALL], [RESULT], [CALL, Message("user", "Hi"), RESULT], [CALL, RESULT, RESULT]]
)
def test_a_call_parted_from_its_result_is_refused(history):
    with pytest.raises(InvalidRequest, match="parts a tool call"):
        portable(history, tools_offered=True)
