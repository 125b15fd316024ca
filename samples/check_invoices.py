"""Tests of invoices.py, of which one fails; tracetui-tutorial(7) finds out why."""
import unittest

import invoices


class Totals(unittest.TestCase):
    def test_two_items(self) -> None:
        self.assertEqual(invoices.total_of({"tea": 2, "mug": 1}, ""), 20.5)

    def test_a_voucher(self) -> None:
        self.assertEqual(invoices.total_of({"mug": 1}, "WELCOME"), 9.0)

    def test_honey(self) -> None:
        self.assertEqual(invoices.total_of({"honey": 2}, ""), 13.0)


if __name__ == "__main__":
    unittest.main()
