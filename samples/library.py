"""Lists books with their authors, using far more queries than it needs.

tracetui-tutorial(7) finds where.
"""
import sqlite3


def stock(db: sqlite3.Connection) -> None:
    db.execute("CREATE TABLE author (id INTEGER PRIMARY KEY, name TEXT)")
    db.execute("CREATE TABLE book (title TEXT, author INTEGER)")
    db.executemany("INSERT INTO author VALUES (?, ?)", [(n, f"author {n}") for n in range(40)])
    db.executemany("INSERT INTO book VALUES (?, ?)", [(f"book {n}", n) for n in range(40)])


def author_name(db: sqlite3.Connection, author: int) -> str:
    return str(db.execute("SELECT name FROM author WHERE id = ?", (author,)).fetchone()[0])


def list_books(db: sqlite3.Connection) -> None:
    for title, author in db.execute("SELECT title, author FROM book").fetchall():
        print(f"{title}, by {author_name(db, author)}")


def main() -> None:
    db = sqlite3.connect(":memory:")
    stock(db)
    list_books(db)
    db.close()


if __name__ == "__main__":
    main()
