//! Patches made by `git format-patch`, turned back into commits.

use std::fs;

use crate::rewrite::Draft;
use crate::{Change, Commit, Error, Identity, Oid, Remote, Result, Store};

impl Store {
    /// Does what `git am` does on top of `base`, with no files checked out.
    pub async fn change_from_mailbox(
        &self,
        remote: &Remote,
        base: &Oid,
        mailbox: Vec<u8>,
    ) -> Result<Change> {
        self.fetch_commit(remote, base).await?;
        let damaged = |error: Error| Error::DamagedChange(error.to_string());
        let (folder, _) = self.scratch_file()?;
        let output = format!("-o{}", folder.path().display());
        let split = self.git(&["mailsplit", "--keep-cr", &output]).input(mailbox);
        let count: usize = split.text().await.map_err(damaged)?.parse().unwrap_or(0);

        let (message, patch) = (folder.path().join("message"), folder.path().join("patch"));
        let mut head = base.clone();
        for number in 1..=count {
            let mail = fs::read(folder.path().join(format!("{number:04}")))?;
            let headers = self.git(&["mailinfo", "-b"]).args([&message, &patch]).input(mail);
            let headers = headers.text().await.map_err(damaged)?;
            let header = |name: &str| {
                headers
                    .lines()
                    .find_map(|line| line.strip_prefix(name))
                    .unwrap_or_default()
                    .to_owned()
            };
            let draft = Draft::of(self, &head).await?;
            let apply = draft.git(&["apply", "--cached", "--3way", "--allow-empty"]);
            apply.input(fs::read(&patch)?).bytes().await.map_err(damaged)?;

            let author = Identity { name: header("Author: "), email: header("Email: ") };
            let body = String::from_utf8_lossy(&fs::read(&message)?).into_owned();
            let commit = Commit {
                id: head.clone(),
                tree: draft.tree().await?,
                parents: vec![head],
                committer: author.clone(),
                author,
                date: header("Date: "),
                message: format!("{}\n\n{body}", header("Subject: ")),
            };
            head = self.write_commit(&commit).await.map_err(damaged)?;
        }
        self.change(base, &head, None).await
    }
}
