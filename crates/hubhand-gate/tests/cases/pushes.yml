push-to-pull-request-branch:
  code: true
  trigger: 4
  edit: echo b > src/b.txt
  item: { message: Add b }
  shows: ["branch feature commits: Initial commit, Shout, Edit$", "branch feature tip: signed, tree as committed"]
  cases:
    - set: { commit-title-suffix: " [skip ci]", signed-commits: false, excluded-files: ["*.lock"], github-token-for-extra-empty-commit: "${{ secrets.PERSONAL_TOKEN }}" }
      edit: echo b > src/b.txt; echo x > a.lock
      shows: ["branch feature commits:…Edit [skip ci], Start CI$", "branch feature tip: unsigned", "branch feature files: M src/a.txt¶A src/b.txt$"]
    - name: a branch that has moved gets the commits on top
      meanwhile: [[commit, feature, c.txt, c]]
      shows: ["branch feature commits:…Shout, More, Edit$"]
    - name: commits that clash get a pull request of their own
      meanwhile: [[commit, feature, src/b.txt, theirs]]
      shows: ["#5 merges: hubhand/proposed/4-… into feature"]
      lacks: ["branch feature"]
    - set: { fallback-as-pull-request: false }
      meanwhile: [[commit, feature, src/b.txt, theirs]]
      shows: ["applied…/compare/feature...hubhand/proposed/4-"]
      lacks: ["#5"]
    - set: { check-branch-protection: false }
      given: [[protect, feature]]
      shows: ["sent…createCommitOnBranch…\"feature\""]
      lacks: ["…`check-branch-protection`"]
    - set: { ignore-missing-branch-failure: true }
      meanwhile: [[delete-branch, feature]]
      shows: ["skipped…has been deleted"]
    - set: { base-branch: vnext }
      given: [[commit, vnext, Cargo.toml, theirs]]
      with: { protected-files: blocked }
      edit: git merge -q origin/vnext -m Merge
      shows: ["branch feature commits:…Merge (merge)$"]
    - name: the older names of the filters
      with: { title-prefix: "[bot]", labels: [question] }
      shows: ["skipped…required label `question`"]
    - set: { allowed-files: [docs/**] }
      shows: ["refused…`allowed-files`"]
    - set: { protected-files: fallback-to-issue }
      edit: echo x >> Cargo.toml
      shows: ["#5 is: Issue open", "#5 body:…meant for #4"]
      lacks: ["branch feature"]
    - name: where its own pull request cannot get a request for changes, it becomes a draft
      given: [[as, alice]]
      edit: echo x >> Cargo.toml
      shows: ["#4 review: COMMENTED…`Cargo.toml`", "#4 draft: true"]
    - name: a second pull request says that it changes protected files
      edit: echo b > src/b.txt; echo x >> Cargo.toml
      meanwhile: [[commit, feature, src/b.txt, theirs]]
      shows: ["#5 review:…`Cargo.toml`", "#5 draft: true"]
    - name: other commits under the same words are not taken for a copy
      with: { max: 2 }
      items: [{}, { bundle_path: null, patch_path: feature.patch }]
      shows: ["refused…the same fields and other commits"]
    - set: { allow-workflows: true }
      given: [[as, maintainer]]
      edit: echo '#' >> .github/workflows/deploy.yml
      shows: ["branch feature commits:…Edit$", "#4 review: CHANGES_REQUESTED"]
    - set: { max-patch-size: 1 }
      edit: seq 1000 > src/b.txt
      shows: ["refused…`max-patch-size` is 1"]
    - set: { max-patch-files: 1 }
      edit: touch b c
      shows: ["refused…2 files"]
    - set: { if-no-changes: error }
      edit: "true"
      shows: ["refused…no file has changed"]
    - set: { patch-format: am }
      edit: git switch -qc side; echo s > s; git add s; git commit -qm Side; git switch -q -; echo m > m; git add m; git commit -qm Main; git merge -q side -m Merge
      shows: ["branch feature tip:…tree as committed"]
      lacks: ["branch…(merge)"]
