# Replaces the wiki's pages with docs/ after each merge. No model runs, so only reviewed text is published.
# Save the wiki's first page by hand once, since GitHub creates its repository only then.
name: Publish the wiki

on:
  push:
    branches: [main]
    paths: [docs/**]

permissions: {}

concurrency:
  group: publish-wiki

jobs:
  publish:
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Copy docs/ to the wiki
        env:
          TOKEN: ${{ github.token }}
        run: |
          export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=http.extraheader
          GIT_CONFIG_VALUE_0="AUTHORIZATION: basic $(printf 'x-access-token:%s' "$TOKEN" | base64 -w 0)"
          export GIT_CONFIG_VALUE_0
          git clone --quiet --no-checkout "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.wiki.git" "$RUNNER_TEMP/wiki"
          cp -R docs/. "$RUNNER_TEMP/wiki"
          cd "$RUNNER_TEMP/wiki"
          # The wiki serves a page at its name without `.md`.
          find . -name '*.md' -type f -exec sed -i -E 's/(\]\([^):#]+)\.md([)#])/\1\2/g' {} +
          git add --all
          if ! git diff --cached --quiet; then
            git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
              commit --quiet --message "Publish the docs of $GITHUB_SHA"
            git push --quiet
          fi
