(() => {
  "use strict";
  $body
  window.playgroundView = { TraceView, showTrace, showScores, drawChart, releaseCharts, el, button, table, panel, copyText };
})();
