the commits of a pull request:
  kind: create-pull-request
  code: true
  edit: echo b > src/b.txt
  item: { title: Add b, body: It was missing., branch: add-b }
  shows: []
  cases:
    - set: { allowed-files: ["**/*.md"] }
      edit: echo x > NOTES.md; git mv src/a.txt src/a.md
      shows: ["refused…it changes `src/a.txt`, and `allowed-files`"]
    - set: { excluded-files: ["**/*.lock"] }
      with: { allowed-files: [src/**] }
      edit: echo b > src/b.txt; echo x > Cargo.lock
      shows: ["branch add-b-…files: A src/b.txt$"]
    - name: protected files call for a review, and never merge by themselves
      with: { draft: false, auto-merge: true }
      given: [[auto-merge]]
      edit: echo x > build.rs; echo x > composer.json; echo x >> Cargo.toml
      shows: ["#5 review:…`Cargo.toml`, `build.rs`, `composer.json`", "#5 draft: true", "#5 auto-merge: false"]
    - set: { protected-files: blocked }
      edit: echo x >> Cargo.toml
      shows: ["refused…`blocked`"]
      lacks: [sent]
    - set: { protected-files.policy: fallback-to-issue }
      edit: echo x >> Cargo.toml
      shows: ["#5 is: Issue open", "#5 body:…`Cargo.toml`…/compare/", "branch add-b-…files: M Cargo.toml"]
    - set: { protected-files: allowed }
      edit: echo x >> Cargo.toml
      shows: ["#5 is: Pull open"]
      lacks: ["#5 review:"]
    - set: { protected-files.exclude: [Cargo.toml] }
      with: { protected-files.policy: blocked }
      edit: echo x >> Cargo.toml
      shows: ["#5 is: Pull open"]
    - set: { allow-workflows: true }
      given: [[as, maintainer]]
      edit: echo '#' >> .github/workflows/deploy.yml
      shows: ["#5 is: Pull open", "permissions:…workflows: write"]
    - set: { max-patch-size: 1 }
      edit: seq 1000 > src/b.txt
      shows: ["refused…`max-patch-size` is 1"]
    - set: { /max-patch-size: 1 }
      edit: seq 1000 > src/b.txt
      shows: ["refused…`max-patch-size` is 1"]
    - set: { max-patch-files: 1 }
      edit: touch b c
      shows: ["refused…2 files"]
    - set: { /max-patch-files: 1 }
      edit: touch b c
      shows: ["refused…2 files"]
    - set: { signed-commits: false }
      shows: ["branch add-b-…tip: unsigned, tree as committed"]
    - set: { patch-format: am }
      edit: git switch -qc side; echo s > s; git add s; git commit -qm Side; git switch -q -; echo m > m; git add m; git commit -qm Main; git merge -q side -m Merge
      shows: ["branch add-b-…tree as committed"]
      lacks: ["branch…(merge)"]
    - name: patches in place of a bundle
      item: { bundle_path: null, patch_path: /tmp/gh-aw/main.patch }
      shows: ["branch add-b-…tree as committed"]
    - set: { github-token-for-extra-empty-commit: "${{ secrets.PERSONAL_TOKEN }}" }
      shows: ["branch add-b-…commits:…Edit, Start CI$", "sent by PERSONAL_TOKEN"]
    - name: the CI token needs no option
      given: [[variable, GH_AW_CI_TRIGGER_TOKEN, $PERSONAL_TOKEN]]
      shows: ["branch add-b-…commits:…Edit, Start CI$"]
    - name: signed commits keep modes, links, copies, binaries and merges
      edit: |
        git switch -qc side; printf '\0\377' > blob; git add -A; git commit -qm Side; git switch -q -
        echo true > run; chmod +x run; ln -s run link; cp src/a.txt src/copy.txt; git add -A; git commit -qm Main
        git merge -q side -m Merge
      shows: ["branch add-b-…tip: signed, tree as committed", "branch add-b-…Merge (merge)$"]
    - name: what a merge of the base branch brings is not the agent's change
      with: { allowed-files: [src/**] }
      given: [[commit, main, theirs.txt, theirs]]
      edit: git reset -q --hard HEAD~; base=$(git rev-parse HEAD); echo b > src/b.txt; git add -A; git commit -qm Edit; git merge -q origin/main -m Merge
      shows: ["branch add-b-…files: A src/b.txt$", "branch add-b-…tree as committed"]
    - name: a file that belongs in LFS is refused by name
      edit: echo b > src/b.txt; echo pixels > logo.psd
      shows: ["refused…`logo.psd`, in Git LFS"]
      lacks: [sent]
    - name: a submodule that is not checked out stays as it was
      given: [[submodule, vendor/private]]
      shows: ["branch add-b-…files: A src/b.txt$", "branch add-b-…tree as committed"]
    - name: a secret in an earlier commit stops the push
      edit: echo $SECRET > key; git add key; git commit -qm Key; git rm -q key; echo b > b
      shows: ["refused…secrets, in `key`"]
      lacks: [sent]
