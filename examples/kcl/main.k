# Windlass gives image_tag, image_digests, namespace and env, and each of the environment's values.
_image = "example.com/catalog/api"
_digest = (option("image_digests") or {})["api"]
_tag = option("image_tag") or "latest"
_labels = {app = "catalog"}
_metadata = {name = "catalog", namespace = option("namespace"), labels = _labels}

manifests = [
    {
        apiVersion = "apps/v1"
        kind = "Deployment"
        metadata = _metadata
        spec = {
            replicas = option("replicas", default=1)
            selector.matchLabels = _labels
            template.metadata.labels = _labels
            template.spec.containers = [{
                name = "api"
                image = "${_image}@${_digest}" if _digest else "${_image}:${_tag}"
                ports = [{name = "http", containerPort = 8080}]
                env = [{name = "ENVIRONMENT", value = option("env")}]
            }]
        }
    }
    {
        apiVersion = "v1"
        kind = "Service"
        metadata = _metadata
        spec = {selector = _labels, ports = [{port = 80, targetPort = "http"}]}
    }
]
