models:
  - name: orders
    columns:
      - name: id
        data_tests: [unique]
exposures:
  - name: dashboard
    type: dashboard
    owner: { name: finance }
    depends_on: ["ref('report')"]
