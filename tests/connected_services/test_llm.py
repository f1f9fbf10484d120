"""The parts of the model client that do no I/O."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connected_services.llm import providers, responses_format
from connected_services.llm.chunks import Assembly
from tests.support.providers import chunk


@pytest.mark.parametrize(
    ("name", "models"),
    [
        ("openai", "gpt-4o gpt-35-turbo gpt-5 gpt-5.5 gpt-5-mini o1 o3-mini chatgpt-4o-latest"),
        ("openai-responses", "gpt-5.6-luna gpt-5.10 gpt-6.3-astra gpt-5.2-pro gpt-5-codex o3-pro"),
        ("mistral", "mistral-large-latest open-mixtral-8x7b ministral-8b Devstral-Small"),
        ("gemini", "gemini-3-flash models/gemini-3-flash"),
        ("generic", "gpt-oss-120b olmo-2 openai/gpt-6-sol qwen3:8b"),
    ],
)
def test_a_models_name_gives_its_provider(name, models):
    assert {providers.of(model).name for model in models.split()} == {name}


def test_ollama_is_known_by_its_port(settings):
    settings.LLM_URL = "http://models.example.test:11434/v1"

    assert providers.of("deepseek-r1:8b").name == "ollama"


@pytest.mark.parametrize(
    ("content", "thought", "answer"),
    [
        ("\n<think>a < b</th</think>\n\nYes <think>", "a < b</th", "Yes <think>"),
        ("<thought>Hm</thought>Yes", "Hm", "Yes"),
        ("<think>Never closed</thi", "Never closed</thi", ""),
        (" <thing> and <think>x</think>", "", " <thing> and <think>x</think>"),
        ("<th", "", "<th"),
    ],
)
@given(cuts=st.lists(st.integers(0, 45)))
def test_a_think_section_is_split_off_wherever_chunks_end(content, thought, answer, cuts):
    assembly, ends = Assembly(), sorted(cuts)
    pieces = [content[start:end] for start, end in zip([0, *ends], [*ends, None], strict=True)]

    deltas = [each for piece in pieces for each in assembly.add_chunk(chunk(content=piece))]
    deltas += assembly.flush()

    texts = ["".join(d.text for d in deltas if d.kind == kind) for kind in ("reasoning", "text")]
    assert texts == [thought, answer]


NAMES = "type item output content response status error text thinking reasoning_details index"
WORDS = "thinking text function_call response.output_item.done response.failed completed"
ODD = st.recursive(
    st.none() | st.integers() | st.sampled_from(WORDS.split()),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(NAMES.split()), inner)
    ),
    max_leaves=12,
)


@given(st.lists(ODD, max_size=4))
def test_no_sequence_of_odd_fields_breaks_the_assembly(values):
    assembly = Assembly()
    for odd in values:
        for each in (chunk(content=odd, reasoning_details=odd), *responses_format.chunks(odd)):
            assert all(isinstance(delta.text, str) for delta in assembly.add_chunk(each))
