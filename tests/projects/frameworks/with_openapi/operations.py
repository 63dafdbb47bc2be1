import os


def add_report(body):
    os.system("echo " + body["title"])  # cwe-78: confirmed "POST /v1/reports"
    os.system("echo " + body["format"])  # cwe-78: not_reproduced
    return {}
