name: Release

# A release is started by hand, on main. The tag comes last, since its commit holds the wheel's digest.
on:
  workflow_dispatch:
  # The workflow's own tags start no run, so this catches those that were made by hand.
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  check-tag:
    if: github.event_name == 'push'
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: python3 utils/wheel/release.py check "$GITHUB_REF_NAME"

  wheel:
    if: github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    outputs:
      tag: ${{ steps.pin.outputs.tag }}
    steps:
      - uses: actions/checkout@v4
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
      - id: pin
        name: Pack the wheel, and record its source and digest
        run: |
          read -r toolchain _ <build/configured
          tag=$(PATH=$toolchain/bin:$PATH python3 utils/wheel/release.py pin build dist \
            "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download")
          echo "tag=$tag" >>"$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: |
            dist/*.whl
            utils/wheel/release.json
          if-no-files-found: error

  publish:
    needs: wheel
    runs-on: ubuntu-24.04
    # The package index must list this workflow and environment as a trusted publisher.
    environment: release
    permissions:
      contents: write
      id-token: write
    env:
      TAG: ${{ needs.wheel.outputs.tag }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: release
      - name: A fresh checkout must be the source of the wheel
        run: python3 utils/wheel/release.py check "$TAG" dist/*.whl
      - name: Commit the record and tag it, unless the branch has moved or the tag exists
        run: |
          git add utils/wheel/release.json
          git -c user.name='github-actions[bot]' -c user.email='github-actions[bot]@users.noreply.github.com' \
            commit -m "Release $TAG"
          git tag "$TAG"
          git push --atomic origin "HEAD:$GITHUB_REF" "$TAG"
      - run: gh release create "$TAG" dist/*.whl --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
      - name: The tag must install with nothing compiled
        run: |
          python3 -m venv "$RUNNER_TEMP/trial"
          PIP_NO_INDEX=1 timeout 120 "$RUNNER_TEMP/trial/bin/pip" install "git+file://$PWD@$TAG"
          test "$("$RUNNER_TEMP/trial/bin/tensor-tidy" --version)" = "tensor-tidy ${TAG#v}"
      - uses: pypa/gh-action-pypi-publish@release/v1
