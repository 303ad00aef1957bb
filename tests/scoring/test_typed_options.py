import pytest

import playground as pg
from playground.scoring.typed_options import read_options, typed_options


@pytest.mark.parametrize(
    ("typed", "options"),
    [
        ("1-3", "1·2·3"),
        ("09-10", "09·10"),
        ("-1 to 1", "-1·0·1"),
        ("1-3, N/A", "1·2·3·N/A"),
        ("yes, no,", "yes·no"),
        ("yes,\nno,\r\n\nmaybe", "yes·no·maybe"),
        ("\ufeffa, b\nc", "a, b·c"),
        ("- a\n- b", "a·b"),
        ('[\n  "a, b",\n  "c"\n]', "a, b·c"),
        ('"a, b", c', "a, b·c"),
        ('"1-3", "say ""hi"""', '1-3·say "hi"'),
        ("['a', 'it's', 'b; c']", "a·it's·b; c"),
        ("“yes, sure”, ‘no’", "yes, sure·no"),
        ("'80s, '90s, 2000s", "'80s·'90s·2000s"),
        ("東京、大阪、京都", "東京·大阪·京都"),
        ("是，否", "是·否"),
        ("Yes; No, never;", "Yes·No, never"),
        ("a | b\tc", "a | b·c"),
        ("1 2 3 4 5", "1·2·3·4·5"),
        ("A B C", "A·B·C"),
        ("$1,500, $2,750", "$1,500·$2,750"),
        ("$1,000,$5,000", "$1,000·$5,000"),
        ("1,000, 10,000,000", "1,000·10,000,000"),
        ("100,200,300", "100·200·300"),
        ("km/h, mph", "km/h·mph"),
    ],
)
def test_options_are_read_as_people_type_them(typed, options):
    read = typed_options(typed)
    assert (list(read.spellings), read.doubts) == (options.split("·"), ())


@pytest.mark.parametrize(
    ("typed", "options", "doubt"),
    [
        ("Yes/No", "Yes·No", "slash"),
        ("Yes / No / N/A", "Yes·No·N/A", "slash"),
        ("yes or no", "yes·no", "“or”"),
        ("red, green or blue", "red·green or blue", "is one option"),
        ("red, green and blue", "red·green and blue", "with its “and”"),
        ("1,2,...,10", "1·2·...·10", "`...` is taken as an option"),
        ("Yes, No, N/A.", "Yes·No·N/A.", "keeps its full stop"),
        ("New York", "New York", "always gets 100%"),
        ("18-24, 25-34, 35+", "18-24·25-34·35+", "not a range"),
        ("1-5\nN/A", "1-5·N/A", "taken as text"),
        ("1,250,2,500", "1·250·2·500", "between digits"),
        ("1,5, 2,6", "1·5·2·6", "between digits"),
    ],
)
def test_a_guess_is_named(typed, options, doubt):
    read = typed_options(typed)
    assert (list(read.spellings), doubt in str(read)) == (options.split("·"), True)


@pytest.mark.parametrize(
    ("typed", "cause"), [("1,000,5,500", "part of a number"), ("1-99999999999", "too many"), ("", "empty")]
)
def test_what_cannot_be_read_is_refused(typed, cause):
    with pytest.raises(pg.PlaygroundError, match=cause):
        read_options(typed)


def test_case_variants_start_from_any_case_and_never_take_another_options_spelling():
    assert read_options("yes, Yes, 1", case_variants=True) == {"yes": ["yes", "YES"], "Yes": ["Yes"], "1": ["1"]}
    assert (
        str(typed_options("YES, NO", case_variants=True))
        == "Read as 2 options: `YES` or `yes` or `Yes` · `NO` or `no` or `No`"
    )
