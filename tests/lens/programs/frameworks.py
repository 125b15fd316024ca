"""Flask, SQLAlchemy and requests, with a relation that is loaded once for each row."""
import threading

import flask
import requests
import sqlalchemy as sql
import werkzeug.serving
from sqlalchemy import orm

Base = orm.declarative_base()
engine = sql.create_engine("sqlite:///books.db")
app = flask.Flask("books")


class Author(Base):
    __tablename__ = "author"
    id = sql.Column(sql.Integer, primary_key=True)


class Book(Base):
    __tablename__ = "book"
    id = sql.Column(sql.Integer, primary_key=True)
    author_id = sql.Column(sql.ForeignKey("author.id"))
    author = orm.relationship(Author)


def stock():
    Base.metadata.create_all(engine)
    with orm.Session(engine) as session:
        session.add_all([Book(author=Author()) for _ in range(6)])
        session.commit()


@app.route("/books/<int:page>")
def books(page):
    text = ""
    with orm.Session(engine) as session:
        for book in session.query(Book):
            text += str(book.author.id)
    return text


@app.route("/count")
def count():
    with orm.Session(engine) as session:
        return str(session.query(Book).count())


@app.route("/fault")
def fault():
    raise RuntimeError


stock()
server = werkzeug.serving.make_server("127.0.0.1", 0, app)
threading.Thread(target=server.serve_forever).start()
client = requests.Session()
client.trust_env = False
for path in "/books/1", "/books/2", *["/count"] * 6, "/fault":
    client.get(f"http://127.0.0.1:{server.server_port}{path}")
server.shutdown()
