# Deploys Postern and applies postern.yaml. It works unchanged in a project that has installed the package.
# It does nothing until the repository has the variable POSTERN_TENANT. See docs/deploying.md.
# For a second gateway, copy it and replace "production" with an environment that has its own variables and secrets.
name: Deploy

on:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      allow:
        description: What a stopped deploy named after --allow, such as dns

permissions:
  contents: read

jobs:
  deploy:
    if: vars.POSTERN_TENANT != ''
    runs-on: ubuntu-latest
    environment: production
    concurrency:
      group: deploy-production
      cancel-in-progress: false
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - run: npm ci

      - name: Validate
        shell: bash
        env:
          OVERLAYS: ${{ vars.POSTERN_OVERLAYS }}
        run: |
          read -ra overlays <<< "$OVERLAYS"
          npx --no postern validate postern.yaml "${overlays[@]}"

      - name: Deploy
        shell: bash
        env:
          CLOUDFLARE_API_TOKEN: ${{ secrets.CLOUDFLARE_API_TOKEN }}
          CLOUDFLARE_ACCOUNT_ID: ${{ vars.CLOUDFLARE_ACCOUNT_ID }}
          DATABASE_URL: ${{ secrets.DATABASE_URL }}
          POSTERN_ADMIN_TOKEN: ${{ secrets.POSTERN_ADMIN_TOKEN }}
          POSTERN_KEYRING: ${{ secrets.POSTERN_KEYRING }}
          NAME: ${{ vars.POSTERN_NAME || 'postern' }}
          ALLOW: ${{ inputs.allow }}
        run: |
          read -ra allow <<< "${ALLOW:+--allow $ALLOW}"
          npx --no postern deploy --name "$NAME" "${allow[@]}" --json > "$RUNNER_TEMP/deploy.json"
          echo "POSTERN_URL=$(jq -r .origin "$RUNNER_TEMP/deploy.json")" >> "$GITHUB_ENV"

      - name: Apply
        shell: bash
        env:
          POSTERN_ADMIN_TOKEN: ${{ secrets.POSTERN_ADMIN_TOKEN }}
          POSTERN_TENANT: ${{ vars.POSTERN_TENANT }}
          OVERLAYS: ${{ vars.POSTERN_OVERLAYS }}
        run: |
          read -ra overlays <<< "$OVERLAYS"
          npx --no postern apply postern.yaml "${overlays[@]}"
