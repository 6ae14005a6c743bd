import pytest


@pytest.fixture(params=["audit", "policy"])
def shown(request, fit, audited):
    return lambda frame: audited(frame) if request.param == "audit" else fit(frame).policy_


def test_markup_in_a_label_stays_text(table, shown):
    page = shown(table.replace({"high": "<b>x</b>", "A": "<script>"}))._repr_html_()
    assert "<b>" not in page and "<script>" not in page
    assert "&lt;b&gt;x&lt;/b&gt;" in page and "&lt;script&gt;" in page


def test_terminal_codes_in_a_label_are_shown_and_not_obeyed(table, shown):
    text = str(shown(table.replace({"A": "\x1b[2JZürich"})))
    assert "\x1b" not in text and "\\x1b[2JZürich" in text


def test_labels_are_not_rounded_or_cut(table, shown):
    long = "x" * 80 + "y"
    text = str(shown(table.replace({"low": long}).assign(group=[0.0001] * 30 + [0.0002] * 30)))
    assert long in text and "0.0001" in text and "0.0002" in text
