services:
  web:
    image: registry.invalid/shop
    environment:
      DATABASE_URL: postgresql://shop:${POSTGRES_PASSWORD:?}@db.invalid/shop
  db:
    image: postgres
