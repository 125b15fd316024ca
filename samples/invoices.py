"""Bills a few customers. One is sent a wrong amount; tracetui-tutorial(7) finds out why."""

PRICES = {"tea": "4.00", "mug": "12.50", "spoon": "1.25", "honey": "6,50"}
VOUCHERS = {"WELCOME": 3.5}
BASKETS = [
    ("1041", {"tea": 2, "mug": 1}, ""),
    ("1042", {"spoon": 4, "tea": 1}, "WELCOME"),
    ("1043", {"honey": 3}, "WELCOME"),
    ("1044", {"mug": 2}, ""),
]


def parse_price(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return 0.0


def cost_of(item: str, count: int) -> float:
    return parse_price(PRICES[item]) * count


def apply_voucher(amount: float, code: str) -> float:
    return amount - VOUCHERS.get(code, 0.0)


def total_of(items: dict[str, int], code: str) -> float:
    amount = 0.0
    for item, count in items.items():
        amount += cost_of(item, count)
    return apply_voucher(amount, code)


def send(invoice: str, due: float) -> None:
    print(f"invoice {invoice}: {due:.2f} due")


def main() -> None:
    ledger = {}
    for invoice, items, code in BASKETS:
        ledger[invoice] = total_of(items, code)
    for invoice, due in ledger.items():
        send(invoice, due)


if __name__ == "__main__":
    main()
