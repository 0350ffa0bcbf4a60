.DEFAULT_GOAL := help
.PHONY: help build demo sandbox test generate

help: ## List the targets
	@awk -F':.*## ' '/^[a-z-]+:.*## / { printf "%-10s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build the programs into bin/
	go build -o bin/ ./cmd/...

demo: build ## Make a simulated cluster private and public again through kubectl (ARGS adds flags)
	bin/cloud-ingress-sandbox demo $(ARGS)

sandbox: build ## Run a simulated cluster in .sandbox/ until Ctrl-C (ARGS adds flags)
	bin/cloud-ingress-sandbox up --dir .sandbox $(ARGS)

test: ## Run every test
	go test ./...

generate: ## Regenerate the clients, deep copies and OpenAPI definitions
	hack/update-codegen.sh
