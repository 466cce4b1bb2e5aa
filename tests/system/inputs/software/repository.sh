#!/bin/bash
set -e
export GIT_AUTHOR_DATE=2020-01-01T00:00Z GIT_COMMITTER_DATE=2020-01-01T00:00Z
git() { command git -c user.name=A -c user.email=a@example.org -c init.defaultBranch=main "$@"; }
git init -q one; cd one; echo first >first; git add .; git commit -qm first
git checkout -qb topic; seq 99999 >numbers; git add .; git commit -qm numbers
git checkout -q main; seq 7 7 9999 >sevens; git add .; git commit -qm sevens
git merge -q --no-edit topic; git gc -q; git fsck
git clone -q --no-local . ../two; git -C ../two log --stat; git grep -c 7
