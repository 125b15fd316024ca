"""The functions that a lens's SQL has."""
import json
import random

import lensing  # noqa: F401
from harness import Case
from terminal import span


def quoted(text):
    return "'" + text.replace("'", "''") + "'"


class Functions(Case):
    def setUp(self):
        super().setUp()
        self.db = self.load([span("main", 0, 10), span("a", 1, 3, self="me", n=2.5, to={"k": [7]}),
                             span("b", 2, 1), span("c", 5, 1)])

    def check(self, cases):
        (row,) = self.rows("sql", self.db, "SELECT " + ", ".join(
            f"{sql} AS c{index}" for index, sql in enumerate(cases)))
        self.assertEqual(dict(zip(cases, row.values())), cases)

    def test_calls(self):
        self.check({
            "arg(2, 1)": 2.5, "arg(2, 'self')": "me", "arg(2, 'to', 'k', 1)": 7, "arg(2, 9)": None,
            "arg(99, 1)": None, "result(2)": None, "exception(2)": None, "function_of(3)": "b",
            "function_of(NULL)": None, "parent_of(3)": 2, "parent_of(1)": None,
            "common_call(3, 4)": 1, "common_call(2, 3)": 2, "call_around(3, 'm*')": 1,
            "call_around(3, 'b')": None, "own_call(3)": None, "run_of(3)": None,
            "is_own('/app/a.py')": 1, "is_own('/v/site-packages/a.py')": 0, "is_narrowed()": 0})
        self.assertIn("arg() takes", self.refusal("sql", self.db, "SELECT arg(1)"))

    def test_fields_as_each_language_spells_them(self):
        cases = [
            ("Order{id: 4, note: 'a, b}', to: <class X>}", "'note'", "a, b}"),
            ("Order{to: <class X>, id: 4}", "'id'", 4),
            ("{'k': (1, [2, None])}", "'k', 2, 1", 2), ("[2, None]", "2", None),
            ('#<A::B @x=#<C @y="q\\"\\n">, @z=nil>', "'x', 'y'", 'q"\n'),
            ('{"a" => 1, b: :c}', "'b'", ":c"), ('{"a" => 1}', "'a'", 1),
            ("[1, 2, … 9 more]", "3", None), ("{'a': 'cut sho", "'a'", "cut sho"),
            ("", "1", None), ("[", "1", None), ("{:", "'a'", None), ("'[1]'", "1", None)]
        self.check({f"field({quoted(value)}, {keys})": found for value, keys, found in cases})

    def test_shapes(self):
        self.check({f"shape({quoted(statement)})": shape for statement, shape in {
            "select  t1.a -- why\nfrom t1 where b='it''s' and c=-1.5e-3 ;":
                "select t1.a from t1 where b=? and c=?",
            "insert into t values (1,x'ff'), (%s, %(n)s),(:a, @b)": "insert into t values (?)",
            'select "a 1", b::int, c - 1 from t where d in ( $1, ?2 )':
                'select "a 1", b::int, c - ? from t where d in (?)',
            "select 'open": "select ?", "/* open": "", "": ""}.items()})

    def test_routes_and_statuses(self):
        self.check({
            "route('GET /v2/orders/42/items/7.json?page=3')": "GET /v2/orders/{id}/items/{id}.json",
            "route('/u/123e4567-e89b-12d3-a456-426614174000/feed')": "/u/{id}/feed",
            "route('http://10.0.0.1/2')": "http://10.0.0.1/{id}", "route(NULL)": None,
            "status_code('404 Not Found')": 404, "status_code('HTTPStatus.NOT_FOUND')": 404,
            "status_code('HttpStatusCode.OK')": 200, "status_code(201)": 201,
            "status_code('Odd')": None, "status_code(NULL)": None})

    def test_any_text_has_an_answer_and_no_shape_holds_a_string(self):
        chance = random.Random(7)
        parts = [*"'\"\\()[]{}<>,:=@%?-./ 1ex", "é", "=>", "--", "/*", "%(", "b'", "\\u", "…"]
        texts = ["".join(chance.choices(parts, k=chance.randrange(9))) for _ in range(3000)]
        rows = self.rows("sql", self.db, "SELECT shape(value) AS shape, route(value), field(value),"
                         " field(value, 1), field(value, 'e'), status_code(value)"
                         f" FROM json_each({quoted(json.dumps(texts))})")
        self.assertEqual(len(rows), len(texts))
        self.assertEqual([text for text, row in zip(texts, rows)
                          if "'" in row["shape"] and '"' not in text], [])

    def test_percentile(self):
        self.check({f"(SELECT percentile(call_id, {percent}) FROM calls)": value
                    for percent, value in {0: 1, 50: 2, 51: 3, 100: 4}.items()})
        self.assertIn("0 to 100", self.refusal("sql", self.db, "SELECT percentile(1, 101)"))
