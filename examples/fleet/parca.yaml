# Parca: every live name on one host's gprofd. Add an entry to http_sd_configs for each host.
object_storage:
  bucket:
    type: FILESYSTEM
    config:
      directory: ./data

scrape_configs:
  - job_name: gprofd
    scrape_interval: 10s
    scrape_timeout: 30s # the first scrape of a large program also reads its debug information
    normalized_addresses: true
    authorization:
      credentials_file: /etc/parca/gprofd-token
    http_sd_configs:
      - url: http://host1.example:6060/targets
        refresh_interval: 30s
        authorization:
          type: Bearer
          credentials_file: /etc/parca/gprofd-token
    profiling_config:
      pprof_config: # process_cpu keeps its defaults; memory needs --heap, and the rest are Go's alone
        memory: {enabled: false}
        block: {enabled: false}
        goroutine: {enabled: false}
        mutex: {enabled: false}
