import pytest
from hypothesis import given
from hypothesis import strategies as st

from multifair import InputError
from multifair.tables.labels import matched, typed


@pytest.mark.parametrize(
    ("texts", "labels"),
    [
        (["0", "1", "1.0", "-1", "+1", "1.000e+00"], [0, 1, 1, -1, 1, 1]),
        (["0.5", "2"], [0.5, 2]),
        (["TRUE", "false", "1"], [True, False, True]),
        (["9007199254740993", "9007199254740992"], [2**53 + 1, 2**53]),
    ],
)
def test_numbers_and_booleans(texts, labels):
    found = list(typed(texts).values())
    assert (found, list(map(type, found))) == (labels, list(map(type, labels)))


@pytest.mark.parametrize(
    "texts",
    [
        ["01", "1"],
        ["1.1", "1.10"],
        ["1", "NA"],
        ["yes", "no"],
        ["1E5", "2"],
        ["true", "2"],
        ["1_0", "10"],
        ["inf", "1"],
    ],
)
def test_anything_else_stays_text(texts):
    assert list(typed(texts).values()) == texts


def test_a_word_among_numbers_is_named_if_it_would_split_a_class():
    with pytest.raises(InputError, match="'n/a' among"):
        typed(["1", "1.0", "n/a"])


@given(st.lists(st.integers() | st.floats(-1e15, 1e15), min_size=1, max_size=5))
def test_pythons_labels_come_back_from_their_text(labels):
    assert [typed(map(str, labels))[str(label)] for label in labels] == labels
    assert [matched(str(label), labels) for label in labels] == labels


def test_text_is_matched_to_a_policys_own_labels():
    assert matched("Zu\u0308rich", ["Zürich"]) == "Zürich"
    assert matched("Male", [" Male", " Female"]) == " Male"
    assert matched("01", [1, 2]) == "01"


def test_doubtful_labels_are_kept_and_pointed_out(read):
    with pytest.warns(UserWarning) as warned:
        counts = read("y,y_pred,group\nlow,low.,NA\nlow,low,EU\n")
    assert (counts.classes, counts.groups) == (("low", "low."), ("EU", "NA"))
    assert ["two labels" in str(warned[0].message), "--missing" in str(warned[1].message)] == [
        True
    ] * 2


def weights(read, values, separator=";", **options):
    lines = [
        ["y", "y_pred", "group", "w"],
        *(["a", "a", str(n), f'"{v}"'] for n, v in enumerate(values)),
    ]
    return (
        read("\n".join(map(separator.join, lines)), weight="w", **options).weight.ravel().tolist()
    )


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["1,5", "1.200", "1.234,5"], [1.5, 1200, 1234.5]),
        (["1,200", "1,234.5", " 2 "], [1200, 1234.5, 2]),
        (["1,200", "0,125"], [1.2, 0.125]),
        (["1\u00a0200", "1'500", "1e2"], [1200, 1500, 100]),
        (["12,5 %", "50%"], [0.125, 0.5]),
    ],
)
def test_numbers_as_people_write_them(read, texts, numbers):
    assert weights(read, texts) == numbers


def test_a_doubtful_mark_is_asked_for(read):
    for text, separator in [("1,200", ","), ("1.200", ";")]:
        with pytest.raises(InputError, match="--decimal"):
            weights(read, [text, "3"], separator)
    assert weights(read, ["1.200"], ",") == [1.2]
    assert weights(read, ["1.200"], decimal=",") == [1200]
    assert weights(read, ["1,200"], decimal=",") == [1.2]


def test_a_doubtful_mark_far_down_a_file_is_not_guessed(read):
    with pytest.raises(InputError, match=r"'1\.200'.*--decimal"):
        read("y;y_pred;group;w\n" + "a;a;A;3\n" * 6000 + "a;a;B;1.200\n", weight="w")


@pytest.mark.parametrize("text", ["-1", "about 2", "inf", "NaN", "1,5", "1.2.3", "%"])
def test_a_bad_weight_is_named(read, text):
    with pytest.raises(InputError, match=f"Column 'w' has '{text}'"):
        weights(read, ["2.5", text])
