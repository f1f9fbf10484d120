import json

import pytest

from tests.workflows.language.helpers import error_of, output_of, started
from workflows.language import limits

DATA = '{"kg":1.50,"big":1e3,"list":[1,2,3],"none":null,"end":{"case":"x"},"ms":1767312000000}'


def rendered(template, input=DATA):
    return started("transform", input, op="template", template=template)


@pytest.mark.parametrize(
    ("template", "output"),
    [
        ("a }} {{ 1 }} b", "a }} 1 b"),
        ("a\n \t{{~ 1 ~}} \n\n b", "a\n1\n b"),
        ("a\n {{- 1 -}} \n\n b", "a1b"),
        ("{{ x = 1 ~}}  {{ x }}", "1"),
        ("{%{ {{ x }} }%}", " {{ x }} "),
        ("{{ 1 # one }}{{ ## a\nb ## 2 }}", "12"),
        ("{{ 1; 2\n3 +\n4 }}", "127"),
        (
            "{{ for n in data.list; if n == 1 }}a{{ else if n == 2 }}b{{ else }}c{{ end; end }}",
            "abc",
        ),
        ("{{ if false; 1; else\nif true; 2; end; end }}", "2"),
        ("{{ for n in data.list; last = n; end; last }}", "3"),
        ("{{ n = 9; for n in data.list; end; n }}", "9"),
        ("{{ for n in data.none; n; end }}", ""),
        ("{{ for n in data.list; if n == 1; continue; end; for.index; break; end }}", "1"),
        ("{{ for n in data.list; n; if !for.last; ','; end; end }}", "1,2,3"),
        ("{{json({a:{b:1}})}}", '{"a":{"b":1}}'),
        (
            "{{ json({\n if: 1,\n 'b c': [\n2,],\n null: null\n}) }}",
            '{"if":1,"b c":[2],"null":null}',
        ),
        ("{{ o = {}; o['a'] = 1; o.b = 2; o[3] = 3; o.a += 4; json(o) }}", '{"a":5,"b":2,"3":3}'),
        ("{{ l = [1]; m = append(l, 2); l[0] = 0; json(m + [3]) }}", "[0,2,3]"),
    ],
)
def test_text_and_statements(template, output):
    assert output_of(rendered(template)) == output


@pytest.mark.parametrize(
    ("expression", "output"),
    [
        (r"""'}}{{\'' + "\"\n\u00e9\\" """, "}}{{'\"\né\\"),
        ("data.end.case + data['end']['case']", "xx"),
        ("data.list[0] + data.list[-1] + data.list.size + 'a😀'.size", "10"),
        ("1 + 2 * 3 - -4 / (1 + 1)", "9"),
        ("-7 % 3", "-1"),
        ("1 < 2 == 2 >= 2 && !false || nothing", "true"),
        ("false && nothing", "false"),
        ("0 && ''", "true"),
        ("null ? 1 : false ? 2 : 3", "3"),
        ("data.none ?? false ?? 1", "false"),
        ("'' + true + data.kg", "true1.50"),
        ("1 + '.' + 2 + ' ' + 3", "1.2 3"),
        ("concat('2027', '01') + ': ' + 3", "202701: 3"),
        ("'10' < 9", "false"),
        ("'100.00' < '9.50'", "false"),
        ("'10.50' == 10.5", "true"),
        ("12345678901234567.89", "12345678901234567.89"),
        ("0.1 + 0.2", "0.3"),
        ("true == 'true' && null == '' && data.kg == '1.50'", "true"),
        ("15.0 == 15 && data.kg == 1.5 && true != false && [1] == [1.0]", "true"),
        ("data.none == null && data.list != null && null != false && data.end != ''", "true"),
        ("data.kg + 1", "2.50"),
        ("data.kg * 0.1", "0.150"),
        ("data.big", "1000"),
        ("7 / 2", "3.5"),
        ("6 / 2", "3"),
        ("number('1e-20')", "0.00000000000000000001"),
        ("number(' 1,234.50 ')", "1234.50"),
        ("number(2) / 3", "0.6666666666666666666666666667"),
        ("round(number(3) / 2 * 10, 1)", "15.0"),
        ("round(2.5, 0) + ' ' + round(-0.125, 2) + ' ' + round(1, 2)", "3 -0.13 1"),
        ("round(-0.001, 1)", "0.0"),
        ("json(get(data, 'none', 1)) + get(data, 'absent', 2)", "null2"),
        ("json(keys({b: 1, a: 1, B: 1}))", '["B","a","b"]'),
        (
            r"""json('é😀"<>&\'+`\\u00e9\n')""",
            r'"\u00E9\uD83D\uDE00\u0022\u003C\u003E\u0026\u0027\u002B\u0060\\u00e9\n"',
        ),
        ("json(json({a: data.kg}))", r'"{\u0022a\u0022:1.50}"'),
        ("date('2026-01-02') + date('2026/1/2')", "2026-01-02" * 2),
        ("date('2/1/2026') + date('2/1/26') + date(data.ms)", "2026-01-02" * 3),
    ],
)
def test_expressions(expression, output):
    assert output_of(rendered("{{ " + expression + " }}")) == output


def test_a_bare_string_is_data_but_other_text_is_not():
    assert output_of(rendered("{{ data }}", '"run"')) == "run"
    assert "not valid JSON" in error_of(rendered("{{ data }}", "run"))


@pytest.mark.parametrize(
    ("template", "error"),
    [
        (" ", "1, column 1: the template is empty"),
        ("a\n{{ 1 + }}", "2, column 8: unexpected '}}'"),
        ("a {{ 1", "1, column 3: this tag is never closed"),
        ("{{ 'a }}", "1, column 4: this string is never closed"),
        ("{{ data | json }}", "1, column 9: unexpected '|'"),
        ("{{ if true }}", "1, column 14: an if or a for has no end"),
        ("{{ end }}", "1, column 4: unexpected 'end'"),
        ("{{ break }}", "1, column 4: break is outside a loop"),
        ("{{ 1 = 2 }}", "1, column 4: only a variable"),
        (r"{{ '\d' }}", r"1, column 4: '\d' is not an escape"),
        ("{{ x = 1\n  dta }}", "2, column 3: there is no variable 'dta'. Did you mean 'data'?"),
        ("{{ data.absent }}", "1, column 4: there is no member 'absent'"),
        ("{{ data.none.x }}", "1, column 4: null has no member 'x'"),
        ("{{ data.list[3] }}", "1, column 4: the index 3 is outside"),
        ("{{ ''.__class__ }}", "1, column 4: a string has no member '__class__'"),
        ("{{ data.items }}", "1, column 4: there is no member 'items'"),
        ("{{ string.upcase }}", "1, column 4: there is no variable 'string'"),
        ("{{ eval('1') }}", "1, column 4: there is no function 'eval'"),
        ("{{ data = 1 }}", "1, column 4: data is read-only"),
        ("{{ data.end.x = 1 }}", "1, column 4: only an object or a list that the template made"),
        ("{{ append(data.list, 1) }}", "1, column 4: append needs a list that the template made"),
        ("{{ get(data.list, 'a', 1) }}", "1, column 4: get needs an object"),
        ("{{ for x in data; end }}", "1, column 4: for needs a list"),
        ("{{ 1; number('too heavy') }}", "1, column 7: 'too heavy' is not a number"),
        ("{{ number('1,5') }}", "1, column 4: '1,5' is not a number"),
        ("{{ date('31/2/2026') }}", "1, column 4: '31/2/2026' is not a date"),
        ("{{ 1 / 0 }}", "1, column 4: cannot divide by zero"),
        ("{{ 'a' - 1 }}", "1, column 4: - cannot be put between a string and a number"),
    ],
)
def test_an_error_fails_the_step_with_its_place(template, error):
    assert error_of(rendered(template)).startswith(f"template line {error}")


ROUNDS = json.dumps([1] * limits.TEMPLATE_LOOP_ROUNDS)
EXCESSES = {
    "larger than 256 KiB": "x" * (limits.TEMPLATE_BYTES + 1),
    "65,536 tokens": "{{" + ";" * limits.TEMPLATE_TOKENS + "}}",
    "nested more than 64": "{{ " + "[" * 70 + "]" * 70 + " }}",
    "10,000 rounds": "{{ for a in data; for b in data; end; end }}",
    "10,000 items": "{{ l = [0]; for a in data; l = append(l, a); end }}",
    "a value is larger": "{{ s = 'x'; for a in data; s = s + s; end }}",
    "the output is larger": "{{ for a in data }}" + "x" * 500 + "{{ end }}",
    "128 MiB": "{{ s = ''; for a in data; s = s + '" + "x" * 100 + "'; end }}",
    "2,000,000 operations": "{{ l = [1]; for a in data; l = l + l; end }}",
    "supported range": "{{ n = 2; for a in data; n = n * n; end }}",
    "contains itself": "{{ o = {}; o.o = o; json(o) }}",
    "too deeply to compare": "{{ a = []; b = []; x = append(a, a); x = append(b, b); a == b }}",
}


@pytest.mark.past_limit(
    "TEMPLATE_BYTES",
    "TEMPLATE_TOKENS",
    "TEMPLATE_DEPTH",
    "TEMPLATE_LOOP_ROUNDS",
    "TEMPLATE_LIST_ITEMS",
    "TEMPLATE_OPERATIONS",
    "TEXT_WORK_BYTES",
)
@pytest.mark.parametrize("words", EXCESSES)
def test_a_template_is_bounded(words):
    assert words in error_of(rendered(EXCESSES[words], ROUNDS))


def test_each_outer_loop_has_its_own_rounds():
    template = "{{ n = 0" + "; for a in data; n += a; end" * 2 + "; n }}"
    assert output_of(rendered(template, ROUNDS)) == "20000"


def test_a_long_chain_of_operators_is_not_depth():
    assert output_of(rendered("{{ 0" + " + 1" * 500 + " }}")) == "500"


@pytest.mark.parametrize(
    "expression",
    ["data.none + 1", "data.none > 1000", "data.none", "'Owner: ' + data.none", "'n/a' > 1000"],
)
def test_what_is_no_number_is_not_computed_with(expression):
    action = started(
        "transform", '{"none": null}', op="template", template=f"{{{{ {expression} }}}}"
    )

    assert "null" in error_of(action) or "cannot be put between" in error_of(action)


@pytest.mark.parametrize("expression", ["'12.50' + '3'", "0 + '12.50'", "t = 0; t += '5'"])
def test_amounts_that_are_strings_are_not_joined_into_a_total(expression):
    assert "ambiguous" in error_of(rendered("{{ " + expression + " }}"))
