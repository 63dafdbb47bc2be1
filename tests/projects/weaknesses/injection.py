import ast
import asyncio
import os
import re
import shlex
import subprocess
import threading
from os import system as launch

import jinja2
import jinja2.sandbox
from flask import Blueprint, abort, render_template_string, request

routes = Blueprint("injection", __name__)


@routes.get("/shell")
def shell():
    q = request.args.get("q", "")
    subprocess.check_output(f"echo '{q}'", shell=True)  # cwe-78: confirmed
    return ""


@routes.get("/aliased")
def aliased():
    q = request.args.get("q", "")
    launch("echo " + q)  # cwe-78: confirmed
    return ""


@routes.get("/piped")
def piped():
    q = request.args.get("q", "")
    os.popen(f'echo "{q}"').read()  # cwe-78: confirmed
    return ""


@routes.get("/nested_shell")
def nested_shell():
    q = request.args.get("q", "")
    subprocess.run("sh -c " + shlex.quote("echo " + q), shell=True)  # cwe-78: confirmed
    return ""


@routes.get("/chosen_program")
def chosen_program():
    q = request.args.get("q", "")
    subprocess.run(shlex.split(q))  # cwe-78: confirmed
    return ""


@routes.get("/in_thread")
def in_thread():
    q = request.args.get("q", "")
    threading.Thread(target=lambda: subprocess.call("echo " + q, shell=True)).start()  # cwe-78: confirmed
    return ""


@routes.get("/awaited")
async def awaited():
    q = request.args.get("q", "")
    process = await asyncio.create_subprocess_shell("echo " + q)  # cwe-78: confirmed
    await process.wait()
    return ""


@routes.get("/never_awaited")
def never_awaited():
    q = request.args.get("q", "")
    asyncio.create_subprocess_shell("echo " + q).close()  # cwe-78: not_reached
    return ""


@routes.get("/argument_list")
def argument_list():
    q = request.args.get("q", "")
    subprocess.run(["echo", q])  # cwe-78: not_reproduced
    return ""


@routes.get("/shell_argument")
def shell_argument():
    q = request.args.get("q", "")
    subprocess.run(["sh", "-c", 'echo "$1"', "sh", q])  # cwe-78: not_reproduced
    return ""


@routes.get("/shell_quoted")
def shell_quoted():
    q = request.args.get("q", "")
    subprocess.run("echo " + shlex.quote(q), shell=True)  # cwe-78: not_reproduced
    return ""


@routes.get("/evaluated")
def evaluated():
    q = request.args.get("q", "")
    eval(f"len('{q}')")  # B307: confirmed "Python code"
    return ""


@routes.get("/compiled")
def compiled():
    q = request.args.get("q", "")
    program = compile(q, "<input>", "exec")
    exec(program)  # cwe-94: confirmed
    return ""


@routes.get("/evaluated_literal")
def evaluated_literal():
    q = request.args.get("q", "")
    eval(f"len({q!r})")  # cwe-94: not_reproduced
    return ""


@routes.get("/literal_only")
def literal_only():
    q = request.args.get("q", "")
    ast.literal_eval(q)  # cwe-94: not_reproduced
    return ""


@routes.get("/calculator")
def calculator():
    q = request.args.get("q", "")
    if not re.fullmatch(r"[a-z0-9+*() ]+", q):
        abort(400)
    eval(q, {"__builtins__": {}}, {"abs": abs})  # cwe-94: not_reproduced
    return ""


@routes.get("/template")
def template():
    q = request.args.get("q", "")
    return render_template_string("Hello " + q)  # cwe-1336: confirmed "template code"


@routes.get("/template_object")
def template_object():
    q = request.args.get("q", "")
    return jinja2.Template(f"Hello {q}").render()  # cwe-94: confirmed "template code"


@routes.get("/template_variable")
def template_variable():
    q = request.args.get("q", "")
    return render_template_string("Hello {{ q }}", q=q)  # cwe-1336: no_input


@routes.get("/template_sandboxed")
def template_sandboxed():
    q = request.args.get("q", "")
    jinja2.sandbox.SandboxedEnvironment().from_string(q).render()  # cwe-1336: not_reproduced
    return ""


@routes.get("/backtracking")
def backtracking():
    re.fullmatch(r"id:(\w+\s?)+", request.args["q"])  # cwe-1333: confirmed "measured"
    return ""


@routes.get("/linear")
def linear():
    re.fullmatch(r"id:\w+", request.args["q"])  # cwe-1333: not_reproduced
    return ""
