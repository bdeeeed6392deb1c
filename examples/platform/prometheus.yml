# Scrapes staging through `kubectl proxy`.
scrape_configs:
  - job_name: shop
    scrape_interval: 2s
    metrics_path: /api/v1/namespaces/shop-staging/services/shop:80/proxy/cgi-bin/metrics
    static_configs: [{ targets: ['127.0.0.1:8001'] }]
