import pytest

import playground as pg
from tests import tiny

TEXTS = ["日本", "🦜", " But wait,", "wait", "\nFinal answer: ", "é  x\t", "<|im_end|><s><|endoftext|></think>"]


@pytest.fixture(params=["smol", "gpt2", "phi3", "qwen3"])
def model(request):
    if request.param in ("smol", "gpt2"):
        return request.getfixturevalue(request.param)
    return pg.from_transformers(*tiny.build(request.param))


@pytest.mark.parametrize("text", TEXTS)
def test_text_is_spelled_exactly_and_with_no_special_token(model, text):
    tokens = model.vocabulary.spell(text.encode())
    assert model.vocabulary.join(tokens) == text.encode()
    assert not set(tokens) & model.vocabulary.specials.keys()


@pytest.mark.parametrize("engine", ["outlines", "llguidance"])
def test_characters_that_span_tokens_are_generated_and_never_shown_in_part(model, engine):
    trace = pg.generate(model, "Say it.", pg.Regex("日本🦜", engine))
    assert (trace.text, trace.valid) == ("日本🦜", True)
    assert {step.text for step in trace.steps} <= {"", "日", "本", "日本", "🦜"}
    assert any(step.piece.startswith("\\x") for step in trace.steps)


def test_a_run_cut_off_inside_a_character_leaves_it_out(smol):
    assert pg.generate(smol, "Say it.", pg.Regex("a🦜"), max_tokens=2).text == "a"


def test_special_and_padding_tokens_are_never_text(model):
    allowed = set(pg.Regex("(?s).+").allowed_tokens(model))
    assert model.vocabulary.specials
    assert not allowed & model.vocabulary.specials.keys()
    assert all(model.vocabulary.tokens[token] for token in allowed)


def test_token_bytes_agree_with_the_tokenizers_own_decoding(smol, plain_smol):
    decoded = plain_smol[1].batch_decode([[token] for token in range(len(smol.vocabulary))], skip_special_tokens=True)
    assert [data.decode(errors="replace") for data in smol.vocabulary.tokens] == decoded


def test_text_that_the_model_cannot_write_is_named(smol):
    with pytest.raises(pg.PlaygroundError, match="no token for the byte 0x04"):
        smol.vocabulary.spell(b"a\x04")
