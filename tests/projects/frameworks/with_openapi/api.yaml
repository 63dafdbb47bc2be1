openapi: 3.0.0
info: { title: Reports, version: "1" }
servers: [{ url: /v1 }]
paths:
  /reports:
    post:
      operationId: operations.add_report
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [title, format]
              properties:
                title: { type: string }
                format: { type: string, enum: [pdf, csv] }
      responses:
        "200": { description: Made }
