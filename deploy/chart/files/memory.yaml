# How a pod's memory grows with its cache, in MiB. The chart and `kubefan install` both size pods from this file.

# With no cache. These are the defaults in values.yaml: any other request or limit is the operator's, and is kept.
request: 128
limit: 1024
# The server's own default under that limit. The limit grows by as much as the budget does.
budget: 512
# The least that a budget leaves to requests beside the cache.
forRequests: 256
