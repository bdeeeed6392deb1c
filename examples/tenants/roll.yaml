# windlass tenant roll standard -f examples/tenants/roll.yaml
failureBudget: 1
steps:
  - { selector: tier=free, count: 2, soak: 10m }
  - { share: 25%, soak: 1h }
  - { approval: { required: 1 } }
