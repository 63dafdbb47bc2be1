FROM python:3.12
WORKDIR /app
COPY . .
CMD ["gunicorn", "shop.web:app"]
