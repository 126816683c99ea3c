add-labels:
  item: { labels: [Question] }
  shows: ["#1 labels: bug, question$"]
  cases:
    - set: { allowed: [doc*] }
      items: [{}, { labels: [documentation] }]
      shows: ["refused…`Question` is not allowed", "#1 labels: bug, documentation$"]
    - set: { blocked: [q*] }
      with: { allowed: ["*"] }
      shows: ["refused…`blocked`"]
    - set: { issues: false }
      shows: ["refused…`issues` is false"]
    - name: a person's choice stands, and an invented label is refused
      given: [[label, 2, maintainer, "priority: high"], [define-label, "priority: low"]]
      trigger: 2
      items: [{ labels: [bug, "priority: low"] }, { labels: [needs-wizard] }]
      shows: ["#2 labels: priority: high, bug$", "note:…a person chose `priority: high`", "refused…no label `needs-wizard`"]

remove-labels:
  item: { labels: [BUG] }
  shows: ["#1 labels: $"]
  cases:
    - set: { allowed: [question] }
      given: [[label, 1, maintainer, question]]
      items: [{}, { labels: [question] }]
      shows: ["refused…`BUG` is not allowed", "#1 labels: bug$"]
    - set: { blocked: [bug] }
      shows: ["refused…`blocked`"]
    - set: { issues: false }
      shows: ["refused…`issues` is false"]
    - name: a person's label stays
      given: [[label, 1, maintainer, question]]
      item: { labels: [question] }
      shows: ["refused…a person chose `question`"]

adding labels to pull requests:
  kind: add-labels
  code: true
  trigger: 4
  item: { labels: [question] }
  shows: []
  cases:
    - set: { pull-requests: false }
      shows: ["refused…`pull-requests` is false"]

removing labels from pull requests:
  kind: remove-labels
  code: true
  trigger: 4
  item: { labels: [bug] }
  shows: []
  cases:
    - set: { pull-requests: false }
      shows: ["refused…`pull-requests` is false"]

assign-to-user:
  item: { assignee: bob }
  shows: ["#1 assignees: bob$"]
  cases:
    - set: { allowed: [alice] }
      shows: ["refused…`bob` is not allowed"]
    - set: { blocked: [bob] }
      shows: ["refused…`blocked`"]
    - set: { unassign-first: true }
      given: [[assign, 1, alice]]
      shows: ["#1 assignees: bob$"]
    - name: GitHub's silent refusal is a failure
      item: { assignee: outsider }
      shows: ["failed…`outsider` cannot be assigned"]

assign-to-agent:
  item: {}
  shows: ["#1 assignees: …opilot"]
  cases:
    - set: { name: another-agent }
      shows: ["…another-agent"]
      lacks: ["#1 assignees"]
    - set: { allowed: [another-agent] }
      shows: ["refused…`copilot` is not allowed"]
    - set: { model: big-model, custom-agent: fixer, custom-instructions: Be brief, base-branch: vnext }
      shows: ["sent…big-model", "sent…fixer", "sent…Be brief", "sent…vnext"]
    - set: { pull-request-repo: acme/other }
      given: [[as, maintainer]]
      shows: ['sent…"targetRepositoryId":"R']
    - set: { allowed-pull-request-repos: [acme/o*] }
      given: [[as, maintainer]]
      item: { pull_request_repo: acme/other }
      shows: ['sent…"targetRepositoryId":"R']
    - set: { ignore-if-error: true }
      given: [[no-copilot]]
      shows: [skipped]

assign-milestone:
  given: [[milestone, Soon], [milestone, Later]]
  item: { milestone_title: later }
  shows: ["#1 milestone: 2"]
  cases:
    - set: { allowed: [Soon] }
      items: [{ issue_number: 1 }, { issue_number: 1, milestone_title: null, milestone_number: 1 }]
      shows: ["refused…`Later` is not allowed", "#1 milestone: 1"]
    - set: { auto-create: true }
      item: { issue_number: 1, milestone_title: Never }
      shows: ["#1 milestone: 3"]

labels in any script:
  kind: add-labels
  given: [[define-label, Срочно], [define-label, ok-to-test]]
  item: {}
  shows: []
  cases:
    - name: what is blocked is blocked in every letter case that finds the label
      with: { blocked: [Срочно, ok-to-test] }
      items: [{ labels: [срочно] }, { labels: ["o\u212A-to-test"] }]
      shows: ["refused…`срочно` is among the `blocked`"]
      lacks: [sent]
    - name: and so is what is allowed
      with: { allowed: [Срочно] }
      item: { labels: [СРОЧНО] }
      shows: ["#1 labels: bug, Срочно$"]
