#!/bin/sh
python seed.py
python app.py
