(() => {
  "use strict";
  $body
  const builders = { el, button, table, panel, prose, count, plural };
  window.playgroundView = { TraceView, showTrace, showScores, showSheet, drawChart, releaseCharts, copyText, ...builders };
})();
