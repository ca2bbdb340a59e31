openapi: 3.1.0
info: {title: Weather, version: "1"}
paths:
  /forecasts/{place}:
    get:
      operationId: getForecast
      summary: The forecast for a place
      parameters:
        - {name: place, in: path, required: true, schema: {type: string}}
        - {name: days, in: query, schema: {type: integer, minimum: 1, maximum: 10}}
      responses:
        "200": {description: A forecast for each day}
components:
  securitySchemes:
    key: {type: apiKey, in: header, name: X-Weather-Key}
