# Include from .gitlab-ci.yml, and add a pipeline schedule. The history travels in the cache, so runners that are
# thrown away need a distributed one. Start it once with the pipeline variable ALLOW_NEW=1.
performance:
  tags: [gpu]
  resource_group: performance
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" || $CI_PIPELINE_SOURCE == "web"
  variables:
    GIT_DEPTH: "0"
  cache:
    key: warpmark-history
    paths: [warpmark.db]
    when: always
  script:
    - cmake --preset release && cmake --build --preset release --target warpmark
    - build/release/bin/warpmark run --suite nightly --require gpu --branch "$CI_COMMIT_REF_NAME" || status=$?
    - build/release/bin/warpmark check ${ALLOW_NEW:+--allow-new} --junit check.xml || status=$?
    - build/release/bin/warpmark prune
    - exit "${status:-0}"
  artifacts:
    when: always
    # A copy to restore from, should the cache be cleared.
    paths: [warpmark.db]
    reports:
      junit: check.xml
