"""A small shop works through its morning's orders. One of them comes out wrong: why?

    tracetui record --args --open python3 samples/orders.py

Put the cursor on the odd line, and press Enter.
"""
from __future__ import annotations

import logging
import queue
import threading
import time
from dataclasses import dataclass

GREEN, RED, BOLD, DIM, PLAIN = "\033[32m", "\033[31m", "\033[1m", "\033[2m", "\033[0m"

PRICES = {"tea": 4.5, "scone": 2.0, "jam": 3.25, "teapot": 24.0, "cosy": 9.75}
COUPONS = {"WELCOME": 2.0, "TENOFF": 10.0}
INBOX = """\
1038 Ada tea,scone,jam
1039 Bao teapot,cosy TENOFF
1040 Chidi tea,tea,tea WELCOME
1041 Dagny scone,scone,jam
1042 Emeka tea,scone TENOFF
1043 Farah crumpet,jam
1044 Goro teapot,tea WELCOME
1045 Hana cosy,jam"""

log = logging.getLogger("shop")


@dataclass
class Order:
    id: int
    customer: str
    items: list[str]
    coupon: str | None = None
    total: float = 0.0


class Warehouse:
    """Takes finished orders on a thread of its own, over a line that is not always up."""

    def __init__(self, api_token: str) -> None:
        self.api_token = api_token
        self.outbox: queue.Queue[Order | None] = queue.Queue()
        self.thread = threading.Thread(target=self.work, name="worker")
        self.thread.start()

    def work(self) -> None:
        while order := self.outbox.get():
            self.upload(order)

    def upload(self, order: Order) -> None:
        for attempt in range(1, 6):
            try:
                return self.send(order.id, attempt, self.api_token)
            except TimeoutError:
                log.warning("retrying upload of %d (%d/5)", order.id, attempt + 1)

    def send(self, number: int, attempt: int, token: str) -> None:
        time.sleep(0.012)
        if number == 1040 and attempt < 3:
            raise TimeoutError("the warehouse did not answer")

    def close(self) -> None:
        self.outbox.put(None)
        self.thread.join()


def show_progress(done: int, count: int) -> None:
    bar = "#" * done + "." * (count - done)
    print(f"\r{DIM}catalogue [{bar}] {done * 100 // count}%{PLAIN}", end="", flush=True)


def load_catalogue(pages: int) -> None:
    for page in range(1, pages + 1):
        time.sleep(0.003)
        show_progress(page, pages)
    print()


def load(line: str) -> Order:
    time.sleep(0.004)
    number, customer, items, *coupon = line.split()
    return Order(int(number), customer, items.split(","), coupon[0] if coupon else None)


def look_up(item: str) -> float:
    time.sleep(0.002)
    return PRICES[item]


def apply_coupon(subtotal: float, coupon: str | None) -> float:
    return subtotal - COUPONS.get(coupon or "", 0.0)


def price(order: Order) -> float:
    subtotal = 0.0
    for item in order.items:
        subtotal += look_up(item)
    return apply_coupon(subtotal, order.coupon)


def check_total(order: Order, strict: bool) -> bool:
    if order.total > 0 or (order.total == 0 and not strict):
        return True
    print(f"{RED}order {order.id}: total is {order.total:.2f}{PLAIN}")
    return False


def report(order: Order) -> None:
    print(f"order {order.id} {GREEN}ok{PLAIN}  {order.total:6.2f}  {DIM}{order.customer}{PLAIN}")


def process(order: Order, warehouse: Warehouse) -> bool:
    try:
        order.total = price(order)
    except KeyError as unknown:
        log.error("order %d: we do not sell %s", order.id, unknown)
        return False
    if not check_total(order, strict=False):
        return False
    warehouse.outbox.put(order)
    report(order)
    return True


def main() -> None:
    logging.basicConfig(format="%(levelname)s %(message)s")
    print(f"{BOLD}The Leaky Teapot{PLAIN}: this morning's orders")
    load_catalogue(pages=20)
    warehouse = Warehouse(api_token="not-for-the-trace")
    lines = INBOX.splitlines()
    shipped = 0
    for line in lines:
        shipped += process(load(line), warehouse)
    warehouse.close()
    print(f"{BOLD}{shipped} of {len(lines)} orders shipped{PLAIN}")


if __name__ == "__main__":
    main()
