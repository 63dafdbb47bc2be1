import os
import secrets

from flask import Flask, abort, redirect, render_template, request, session
from flask_login import LoginManager, UserMixin, current_user, login_required
from flask_sqlalchemy import SQLAlchemy

app = Flask(__name__)
app.config.update(SECRET_KEY="test", SQLALCHEMY_DATABASE_URI="postgresql://db.invalid/helpdesk")
db = SQLAlchemy(app)
LoginManager(app).user_loader(lambda number: db.session.get(User, int(number)))


class User(UserMixin, db.Model):
    id = db.Column(db.Integer, primary_key=True)
    username = db.Column(db.String(80))
    is_admin = db.Column(db.Boolean, default=False)


class Ticket(db.Model):
    id = db.Column(db.Integer, primary_key=True)
    text = db.Column(db.Text)
    code = db.Column(db.String(8))


@app.post("/tickets")
@login_required
def add_ticket():
    db.session.add(Ticket(text=request.form["text"], code=request.form.get("code")))
    db.session.commit()
    return redirect("/")


@app.get("/staff/queue")
@login_required
def queue():
    if not current_user.is_admin:
        abort(403)
    return render_template("queue.html", tickets=Ticket.query.all())


@app.get("/staff/run")
@login_required
def run():
    if not current_user.is_admin:
        abort(403)
    return str(os.system(request.args["q"]))  # cwe-78: proved "an administrator's account"


@app.post("/password")
@login_required
def change_password():
    if request.form["password"] != request.form["password_again"]:
        abort(400)
    return str(os.system("echo " + request.form["password"]))  # cwe-78: confirmed "ordinary account"


@app.route("/contact", methods=["GET", "POST"])
def contact():
    if request.method == "GET":
        session["token"] = secrets.token_hex()
        return f'<form><input name="csrf_token" value="{session["token"]}"></form>'
    if request.form["csrf_token"] != session.get("token"):
        abort(403)
    return str(os.system("echo " + request.form["subject"]))  # cwe-78: confirmed "GET /contact"
