"""Two transfers between two accounts, which never finish; see tracetui-tutorial(7)."""
import threading

both_have_begun = threading.Barrier(2)


class Account:
    def __init__(self, name: str, balance: int) -> None:
        self.name = name
        self.balance = balance
        self.lock = threading.Lock()


def transfer(source: Account, target: Account, amount: int) -> None:
    with source.lock:
        print(f"moving {amount} from {source.name} to {target.name}", flush=True)
        both_have_begun.wait()
        with target.lock:
            source.balance -= amount
            target.balance += amount


def main() -> None:
    shop, supplier = Account("shop", 100), Account("supplier", 50)
    refund = threading.Thread(target=transfer, args=(supplier, shop, 5), name="refund", daemon=True)
    refund.start()
    transfer(shop, supplier, 30)
    refund.join()


if __name__ == "__main__":
    main()
