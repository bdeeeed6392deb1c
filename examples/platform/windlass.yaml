version: 1
name: platform
releases:
  - name: banners
    sources: [{ helm: { name: banners, chart: banners } }]
  - name: database
    sources: [{ manifests: [database/] }]
    environments:
      staging: { sources: [{ manifests: [secrets/staging.yaml] }] }
      prod: { sources: [{ manifests: [secrets/prod.yaml] }] }
  - name: shop
    needs: [banners, database]
    sources: [{ helm: { name: shop, chart: shop } }]
environments:
  staging:
    namespace: shop-staging
    rollbackOnFailure: true
    stages:
      - clusters: [main]
        soak: 30s
        verify:
          - name: share of errors
            initialDelay: 20s
            failureLimit: 1
            prometheus:
              url: http://127.0.0.1:9090
              query: sum(rate(shop_responses_total{code="500"}[15s])) / sum(rate(shop_responses_total[15s]))
              max: 0.05
  prod:
    namespace: shop
    promoteFrom: staging
    stages: [{ clusters: [main] }]
