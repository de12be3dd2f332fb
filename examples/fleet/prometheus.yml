# Prometheus: one host's gprofd, started with
#     gprofd --system --http 0.0.0.0:6060 --http-token-file /etc/gprofd/token
scrape_configs:
  - job_name: gprofd
    static_configs:
      - targets: [host1.example:6060]
    authorization:
      credentials_file: /etc/prometheus/gprofd-token
