"""Registers users, and should welcome each. That works with SITE=staging, but not without.

tracetui-tutorial(7) finds out why.
"""
import os
import tempfile
import time

SETTINGS = {
    "staging": {"quota": "50", "welcome": "yes"},
    "production": {"quota": "50", "welcome": "Yes"},
}


def setting(name: str) -> str:
    return SETTINGS[os.environ.get("SITE", "production")][name]


def is_on(name: str) -> bool:
    return setting(name) == "yes"


def make_home(root: str, user: str) -> str:
    home = os.path.join(root, user)
    os.mkdir(home)
    return home


def send_welcome(user: str) -> None:
    print(f"welcome sent to {user}")


def register(root: str, user: str) -> None:
    home = make_home(root, user)
    print(f"{time.strftime('%H:%M:%S')} [{os.getpid()}] {user}: {setting('quota')} MB in {home}")
    if is_on("welcome"):
        send_welcome(user)


def main() -> None:
    with tempfile.TemporaryDirectory() as root:
        for user in ("user1", "user2", "user3"):
            register(root, user)


if __name__ == "__main__":
    main()
